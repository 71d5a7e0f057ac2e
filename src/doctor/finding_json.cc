#include "doctor/finding_json.h"

namespace rayscope {
namespace {

std::string subjects_json(const Finding& finding) {
  JsonWriter out;
  out.begin_array();
  for (const Subject& subject : finding.subjects) write_subject(out, subject);
  return out.end_array().take();
}

std::string stacks_json(const Finding& finding) {
  JsonWriter out;
  out.begin_array();
  for (const StackExcerpt& stack : finding.stacks)
    out.begin_object()
        .key("title")
        .text(stack.title)
        .key("frames")
        .texts(stack.frames)
        .end_object();
  return out.end_array().take();
}

std::vector<std::string> texts_in(const Json& array) {
  std::vector<std::string> texts;
  for (const Json& text : elements(array)) texts.emplace_back(text_of(text));
  return texts;
}

}  // namespace

void write_subject(JsonWriter& out, const Subject& subject) {
  out.begin_object().key("kind").text(subject.kind).key("id").text(subject.id);
  out.key("name").text(subject.name).end_object();
}

void write_finding(JsonWriter& out, const Finding& finding) {
  out.begin_object().key("code").text(finding.code).key("severity").text(name_of(finding.severity));
  out.key("summary").text(finding.summary).key("subjects").raw(subjects_json(finding));
  out.key("evidence").texts(finding.evidence).key("stacks").raw(stacks_json(finding));
  out.key("task_filters").texts(finding.tasks.filters());
  out.key("actor_filters").texts(finding.actors.filters());
  out.key("remedy").text(finding.remedy).end_object();
}

void write_unchecked(JsonWriter& out, const Unchecked& unchecked) {
  out.begin_array();
  for (const auto& [code, reason] : unchecked)
    out.begin_object().key("code").text(code).key("reason").text(reason).end_object();
  out.end_array();
}

void set_finding_columns(RowBuilder& row, const Finding& finding) {
  row.text("severity", name_of(finding.severity))
      .text("summary", finding.summary)
      .set("subjects", subjects_json(finding))
      .set("evidence", JsonWriter().texts(finding.evidence).take())
      .set("stacks", stacks_json(finding))
      .text("remedy", finding.remedy);
}

void read_finding_columns(const Record& row, Finding& finding) {
  const auto* severity = std::ranges::find(kSeverityNames, row.text("severity"));
  finding.severity = severity != kSeverityNames.end()
                         ? static_cast<Severity>(severity - kSeverityNames.begin())
                         : Severity::Warning;
  finding.summary = row.text("summary");
  finding.evidence = texts_in(row.json("evidence"));
  finding.remedy = row.text("remedy");
  finding.subjects.clear();
  finding.stacks.clear();
  const Json subjects = row.json("subjects");
  for (const Json& subject : elements(subjects)) {
    if (const auto* kind = std::ranges::find(kSubjectKinds, text_of(member(subject, "kind")));
        kind != kSubjectKinds.end())
      finding.subjects.push_back({*kind, std::string(text_of(member(subject, "id"))),
                                  std::string(text_of(member(subject, "name")))});
  }
  const Json stacks = row.json("stacks");
  for (const Json& stack : elements(stacks))
    finding.stacks.push_back(
        {std::string(text_of(member(stack, "title"))), texts_in(member(stack, "frames"))});
}

}  // namespace rayscope
