#include "model/traceback.h"

#include <gmock/gmock.h>

namespace rayscope {
namespace {

std::string read(std::string_view text) {
  const RaisedException raised = parse_exception(text);
  return raised.type + " | " + raised.place + " | " + raised.rays_error;
}

constexpr std::string_view kOfRayData = R"(ray::Map(<lambda>)() (pid=376, ip=127.0.0.1)
  File "/tmp/job.py", line 50, in <lambda>
    ray.data.range(1).map(lambda r: 1/0)
                                    ~^~
ZeroDivisionError: division by zero

The above exception was the direct cause of the following exception:

ray::Map(<lambda>)() (pid=376, ip=127.0.0.1)
ray.exceptions.UserCodeException: The function failed.
Failed after 1/1 attempts.
To: change that, set an option.)";

TEST(Traceback, TheLastExceptionAndTheInnermostFrameOfTheUsersCount) {
  const RaisedException raised = parse_exception(R"(ray::f() (pid=1, ip=x)
  File "/a.py", line 1, in f
    g()
KeyError: 1

During handling of the above exception, another exception occurred:

ray::f() (pid=1, ip=x)
  File "/dir/b.py", line 7, in g
    frame.load(x)
    ^^^^^^^^^^
  File "/venv/site-packages/pkg/io.py", line 3, in load
    ray.get(x)
  File "/venv/site-packages/ray/_private/worker.py", line 9, in get
    raise
pkg.Timeout: too slow
Hint: second line)");
  EXPECT_EQ(raised.line, "pkg.Timeout: too slow");
  EXPECT_EQ(raised.type + " " + raised.place + " " + raised.code,
            "pkg.Timeout b.py:7 in g frame.load(x)");
  EXPECT_TRUE(raised.is_whole);
}

TEST(Traceback, RaysWrappersAreUnwrapped) {
  EXPECT_EQ(read(kOfRayData), "ZeroDivisionError | job.py:50 in <lambda> | ");
  EXPECT_EQ(read(R"(ray::outer() (pid=1, ip=x)
  File "/a.py", line 2, in outer
    ray.get(inner.remote())
ray.exceptions.RayTaskError(OwnerDiedError): ray::inner() (pid=2, ip=x)
  File "/venv/site-packages/mine/b.py", line 4, in inner
    ray.get(box[0])
ray.exceptions.OwnerDiedError: It is gone.

Owner worker ID: 12)"),
            "OwnerDiedError | b.py:4 in inner | OwnerDiedError");
}

TEST(Traceback, AnErrorOfRaysThatWasHandledIsNotPassedOn) {
  EXPECT_EQ(read(R"(Traceback (most recent call last):
ray.exceptions.ActorDiedError: It died.

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "a.py", line 2, in f
AssertionError)"),
            "AssertionError | a.py:2 in f | ");
}

TEST(Traceback, AGroupIsNamedAsOne) {
  EXPECT_EQ(read(R"(User exception:
+ Exception Group Traceback (most recent call last):
  |   File "/a.py", line 24, in group
  |     raise ExceptionGroup("eg", errors)
  | ExceptionGroup: eg (1 sub-exception)
  +-+---------------- 1 ----------------
    | ValueError: 1
    +------------------------------------)"),
            "ExceptionGroup | a.py:24 in group | ");
}

TEST(Traceback, WhereverItIsCutNoOtherWordIsTakenForTheException) {
  for (std::size_t cut = 0; cut <= kOfRayData.size(); ++cut) {
    const RaisedException raised =
        parse_exception("User exception:\n" + std::string(kOfRayData.substr(cut)));
    EXPECT_EQ(raised.type, cut < kOfRayData.find("ZeroDivisionError") ? "ZeroDivisionError" : "")
        << cut;
    EXPECT_TRUE(!raised.is_whole || !raised.place.empty()) << cut;
  }
}

}  // namespace
}  // namespace rayscope
