#include "doctor/likeness.h"

#include <gmock/gmock.h>

#include "model/query.h"
#include "model/resource.h"

namespace rayscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TaskFact crashed(const std::string& name, const std::string& node_id) {
  return {.name = name,
          .state = "FAILED",
          .job_id = "01",
          .node_id = node_id,
          .error_type = "WORKER_DIED"};
}

TEST(Likeness, KeepsWhatTasksShareAndDropsWhatVariesWidely) {
  Likeness tasks;
  tasks.add(crashed("f", "a0"));
  EXPECT_THAT(tasks.filters(), IsEmpty());
  for (int node = 1; node < 10; ++node) tasks.add(crashed("g", fmt::format("a{}", node)));
  EXPECT_THAT(tasks.filters(),
              ElementsAre("error_type=WORKER_DIED", "job_id=01", "last_state=FAILED", "name=f,g"));
}

TEST(Likeness, NamesComeBackWholeFromItsFilters) {
  const std::string odd = R"(say "a, b")";
  Likeness tasks;
  tasks.add(crashed("f", ""));
  tasks.add(crashed(odd, ""));
  const auto filter = parse_filter(spec_of(Resource::Tasks), tasks.filters().back());
  ASSERT_TRUE(filter);
  EXPECT_THAT(filter->values, ElementsAre(Value("f"), Value(odd)));
}

}  // namespace
}  // namespace rayscope
