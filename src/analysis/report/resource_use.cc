#include "analysis/report/resource_use.h"

#include <cmath>

namespace rayscope {
namespace {

// An agent gives the CPU use of this much time before a sample.
constexpr std::int64_t kSampleSpanMs = 5000;
// Starting Python takes about a second of CPU time, which would drown a shorter measurement.
constexpr std::int64_t kShortestMeasuredMs = 2000;
constexpr double kNegligibleShare = 0.2;
// Ray's own threads, and the start of the process, add this much to a task's CPU use.
constexpr double kSpareCpus = 0.3;
constexpr double kMemoryHeadroom = 1.25;
constexpr double kMemoryStep = 64 << 20;

}  // namespace

class UseOfResources::Tally {
 public:
  // `own_ms` is the part of the worker's busy time that the function had. The peak lays all the CPU
  // time at its door, so that a request is never called too large by mistake.
  void add(const Measurement& measured, std::int64_t busy_ms, std::int64_t own_ms) {
    const auto weight = static_cast<double>(busy_ms);
    peak["CPU"] = std::max(peak["CPU"], measured.cpu_ms / static_cast<double>(own_ms));
    add("CPU", measured.cpu_ms / weight, weight);
    add("memory", measured.memory, weight);
    if (measured.gpu_percent) add("GPU", *measured.gpu_percent / 100, weight);
    gpu_memory = std::max(gpu_memory, measured.gpu_memory);
  }

  Amounts mean() const {
    Amounts means;
    for (const auto& [resource, sum] : sums_) means[resource] = sum.first / sum.second;
    return means;
  }

  Amounts peak;
  double gpu_memory = 0;

 private:
  void add(const std::string& resource, double amount, double weight) {
    peak[resource] = std::max(peak[resource], amount);
    sums_[resource].first += amount * weight;
    sums_[resource].second += weight;
  }

  std::map<std::string, std::pair<double, double>> sums_;  // and their weights
};

UseOfResources::UseOfResources(StateView& view, const JobTasks& tasks, JobReport& report)
    : view_(view), tasks_(tasks), report_(report) {
  for (const auto& [worker, first] : tasks.workers())
    by_text_[worker] = &workers_[view.text(worker)];
  for (const auto& [id, actor] : tasks.actors()) {
    if (actor.job_id == report.job_id) workers_[actor.worker_id];
  }
  read_processes();
}

void UseOfResources::read_processes() {
  view_.scan(Selection{&spec_of(Resource::Processes)}.where("sampled_ms", Operator::GreaterOrEqual,
                                                            report_.period.from),
             {"worker_id", "kind", "live", "start_time_ms", "sampled_ms", "cpu_time_ms",
              "children_cpu_time_ms", "peak_memory", "peak_gpu_memory"},
             [&](const Record& process) {
               const auto worker = workers_.find(process.text("worker_id"));
               if (worker == workers_.end()) return true;
               Measurement& life = worker->second.whole_life;
               if (process.text("kind") != "CHILD")
                 life.period = {process.integer("start_time_ms"), process.integer("sampled_ms")};
               worker->second.ended_children_cpu_ms += process.number("children_cpu_time_ms");
               // A child that has ended is in its parent's figure.
               if (process.text("kind") != "CHILD" || process.flag("live"))
                 life.cpu_ms +=
                     process.number("cpu_time_ms") + process.number("children_cpu_time_ms");
               life.memory += process.number("peak_memory");
               life.gpu_memory += process.number("peak_gpu_memory");
               return true;
             });
  view_.scan_worker_samples(
      report_.period.from, report_.period.to, [&](const WorkerSample& sample) {
        const auto found = workers_.find(sample.worker_id);
        if (found == workers_.end()) return;
        Worker& worker = found->second;
        // Samples miss the children that come and go between them.
        if (worker.ended_children_cpu_ms > worker.whole_life.cpu_ms * kNegligibleShare) return;
        const Period period{std::max(sample.time_ms - kSampleSpanMs, worker.whole_life.period.from),
                            sample.time_ms};
        worker.samples.push_back({period,
                                  sample.cpu_percent / 100 * static_cast<double>(period.length()),
                                  sample.memory, sample.gpu_percent, sample.gpu_memory});
      });
}

void UseOfResources::add(const JobTask& task) {
  const auto found = by_text_.find(task.run.worker);
  if (task.run.type != TaskRun::Type::Function || found == by_text_.end()) return;
  Worker& worker = *found->second;
  task.for_each_working_period([&](Period period) {
    const auto add_to = [&](Measurement& measured) {
      const std::int64_t overlap_ms =
          std::min(period.to, measured.period.to) - std::max(period.from, measured.period.from);
      if (overlap_ms > 0) measured.busy_ms[task.work] += overlap_ms;
    };
    add_to(worker.whole_life);
    for (auto sample = std::ranges::upper_bound(
             worker.samples, period.from, {}, [](const Measurement& one) { return one.period.to; });
         sample != worker.samples.end() && sample->period.from < period.to; ++sample)
      add_to(*sample);
  });
}

void UseOfResources::fill_in() {
  std::vector<Tally> samples(report_.work.size());
  std::vector<Tally> whole_lives(report_.work.size());
  const auto count = [](const Measurement& measured, std::vector<Tally>& tallies) {
    std::int64_t all_ms = 0;
    for (const auto& [work, ms] : measured.busy_ms) all_ms += ms;
    for (const auto& [work, ms] : measured.busy_ms) {
      if (ms >= kShortestMeasuredMs && 2 * ms > all_ms) tallies[work].add(measured, all_ms, ms);
    }
  };
  for (const auto& [id, worker] : workers_) {
    count(worker.whole_life, whole_lives);
    for (const Measurement& sample : worker.samples) count(sample, samples);
  }
  for (std::size_t i = 0; i < report_.work.size(); ++i) {
    const Work& work = report_.work[i];
    if (!work.is_of_actors)
      finish({work.name, i, work.tasks, work.request}, samples[i], whole_lives[i]);
  }
  add_classes();
}

void UseOfResources::add_classes() {
  std::map<std::string, std::tuple<Reserved, Tally, Tally>> classes;
  Bookkeeping bookkeeping;
  for (const auto& [id, actor] : tasks_.actors()) bookkeeping.note(actor.job_id, actor.class_name);
  for (const auto& [id, actor] : tasks_.actors()) {
    if (actor.job_id != report_.job_id || bookkeeping.has_actor(actor.job_id, actor.class_name, ""))
      continue;
    auto& [reserved, samples, whole_lives] = classes[actor.class_name];
    if (reserved.count++ == 0) reserved = {actor.class_name, std::nullopt, 1, actor.request};
    const Worker& worker = workers_[actor.worker_id];
    const auto add_to = [](Tally& tally, const Measurement& measured) {
      const std::int64_t ms = measured.period.length();
      if (ms >= kShortestMeasuredMs) tally.add(measured, ms, ms);
    };
    add_to(whole_lives, worker.whole_life);
    for (const Measurement& sample : worker.samples) {
      if (sample.period.from >= actor.life.from) add_to(samples, sample);
    }
  }
  for (const auto& [name, of_class] : classes)
    std::apply([this](const auto&... parts) { finish(parts...); }, of_class);
}

void UseOfResources::finish(Reserved reserved, const Tally& samples, const Tally& whole_lives) {
  reserved.mean = (samples.peak.empty() ? whole_lives : samples).mean();
  reserved.peak = samples.peak;
  for (const auto& [resource, amount] : whole_lives.peak)
    reserved.peak[resource] = std::max(reserved.peak[resource], amount);

  Amounts fitting = reserved.request;
  for (auto& [resource, amount] : fitting) {
    const auto peak = reserved.peak.find(resource);
    if (peak == reserved.peak.end()) continue;
    double needed = std::max(1.0, std::ceil(peak->second - kSpareCpus));
    if (resource == "memory")
      needed = std::ceil(peak->second * kMemoryHeadroom / kMemoryStep) * kMemoryStep;
    // A model may need the memory of a GPU that it hardly computes on.
    if (resource == "GPU")
      needed = peak->second + samples.gpu_memory + whole_lives.gpu_memory > 0 ? amount : 0;
    amount = std::min(amount, needed);
  }
  std::erase_if(fitting, [](const auto& entry) { return entry.second == 0; });
  if (fitting != reserved.request) reserved.fitting = fitting;
  reserved.fitting_share = share_of_cluster(fitting, report_.cluster);
  report_.reserved.push_back(std::move(reserved));
}

}  // namespace rayscope
