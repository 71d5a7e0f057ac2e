#pragma once

#include "doctor/snapshot.h"

namespace rayscope {

// What some tasks, or some actors, have in common. A finding names only a few of its subjects, and
// these filters list them all, together with any others that are alike in every way.
class Likeness {
 public:
  void add(const TaskFact& task);
  void add(const ActorFact& actor);
  void add(const Likeness& other);

  // In the syntax of the API's `filter`. Empty if fewer than two were added.
  std::vector<std::string> filters() const;

 private:
  void note(std::string_view column, const std::string& value);

  std::int64_t count_ = 0;
  std::map<std::string_view, std::set<std::string>> values_;  // by column
};

}  // namespace rayscope
