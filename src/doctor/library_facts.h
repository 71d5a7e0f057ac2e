#pragma once

#include "model/library.h"
#include "model/record.h"
#include "model/resource.h"

// The part of a snapshot that is about Ray's libraries.

namespace rayscope {

inline constexpr std::array<std::string_view, 15> kSubjectKinds = {
    "task",       "actor",   "placement_group", "job",      "node",
    "worker",     "process", "dataset",         "operator", "application",
    "deployment", "replica", "train_run",       "rank",     "trial"};

// A thing that a finding is about.
struct Subject {
  std::string_view kind;  // one of kSubjectKinds
  std::string id;
  std::string name;
  bool operator==(const Subject&) const = default;
};

// A whole row of one of the libraries' resources, with the rows that it holds.
struct LibraryFact : Record {
  LibraryFact(Resource of, Record row) : Record(std::move(row)), resource(of) {}

  std::string id() const { return text(spec_of(resource).id_column); }
  std::string state() const { return text("last_state"); }
  bool is_live() const { return flag("live"); }

  Resource resource;
  // A dataset's operators, an application's deployments, their replicas, or a run's ranks. Oldest
  // first.
  std::vector<LibraryFact> parts;
};

struct LibraryFacts {
  std::vector<LibraryFact> datasets;  // the live ones, and the last that failed
  std::vector<LibraryFact> applications;
  std::vector<LibraryFact> runs;
  std::vector<LibraryFact> trials;
  std::set<Library> unseen;  // their actors are at work, and their facts are missing
};

// What an actor or a task is to a library.
struct Role {
  enum class Kind : std::uint8_t { None, Bookkeeping, Operator, Replica, Rank, Trial };
  Kind kind = Kind::None;
  std::string title;              // "rank 3 of bert"; empty if it has no name of its own
  std::string team;               // "run bert" or "operator Embed"; empty if that is not known
  std::vector<Subject> subjects;  // what it stands for, and what holds that

  bool is_bookkeeping() const { return kind == Kind::Bookkeeping; }
  bool trains() const { return kind == Kind::Rank || kind == Kind::Trial; }
};

}  // namespace rayscope
