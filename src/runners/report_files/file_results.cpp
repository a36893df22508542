#include "runners/report_files/file_results.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster::report_files {
namespace {

/// A report may give a path from the root, or from a folder inside the project.
bool may_be_same_file(std::string reported, const std::string& file) {
  std::ranges::replace(reported, '\\', '/');
  return reported == file || reported.ends_with("/" + file) || file.ends_with("/" + reported);
}

std::string title_of(const ReportedResult& result) {
  const bool says_it_all = result.class_name.empty() || contains(result.name, result.class_name);
  return std::string(trim(says_it_all ? result.name : result.class_name + " " + result.name));
}

}  // namespace

Results read_report(const fs::path& report, CountCheck check) {
  if (!fs::exists(report)) throw Error("wrote no report");
  std::vector<fs::path> files{report};
  if (fs::is_directory(report)) {
    files.clear();
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(report)) {
      const fs::path& path = entry.path();
      // Failsafe puts a summary that is no report beside its reports.
      const bool is_report =
          (path.extension() == ".xml" || path.extension() == ".trx") && path.stem() != "failsafe-summary";
      if (is_report && entry.is_regular_file()) files.push_back(path);
    }
    std::ranges::sort(files);
  }
  Results results;
  try {
    for (const fs::path& file : files) std::ranges::move(read_results(file, check), std::back_inserter(results));
  } catch (const InputError& error) {
    throw Error(fmt::format("wrote a report that cannot be read: {}", error.what()));
  }
  if (results.empty()) throw Error("wrote a report with no test in it");
  return results;
}

void add_supplement(Results& results, const fs::path& supplement) {
  if (!fs::exists(supplement)) return;
  try {
    for (ReportedResult& added : read_results(supplement)) {
      const auto lacks_this_reason = [&](const ReportedResult& result) {
        return result.outcome == Outcome::skipped && result.message.empty() && result.name == added.name;
      };
      if (!added.is_test) {
        results.push_back(std::move(added));
      } else if (const auto skip = std::ranges::find_if(results, lacks_this_reason); skip != results.end()) {
        skip->message = std::move(added.message);
      }
    }
  } catch (const InputError& error) {
    throw Error(fmt::format("did not finish reporting: {}", error.what()));
  }
}

std::optional<std::vector<Results>> sort_by_file(const Results& results, const Strings& files) {
  std::vector<Results> sorted(files.size());
  for (const ReportedResult& result : results) {
    const auto is_its_file = [&](const std::string& file) {
      return may_be_same_file(result.file.empty() ? result.class_name : result.file, file);
    };
    if (std::ranges::count_if(files, is_its_file) != 1) return std::nullopt;
    sorted[std::ranges::find_if(files, is_its_file) - files.begin()].push_back(result);
  }
  if (std::ranges::any_of(sorted, &Results::empty)) return std::nullopt;
  return sorted;
}

TestResult verdict_of(const Results& results) {
  TestResult verdict{.outcome = Outcome::skipped};
  Strings failures;
  for (const ReportedResult& result : results) {
    if (is_failure(result.outcome) || result.outcome == Outcome::not_run) {
      failures.push_back(title_of(result) + "\n" +
                         (result.message.empty() ? std::string(name_of(result.outcome)) : result.message));
      verdict.outcome = weightier(verdict.outcome, weightier(result.outcome, Outcome::failed));
    } else if (result.outcome != Outcome::skipped) {
      verdict.outcome = weightier(verdict.outcome, Outcome::passed);
    }
  }
  if (!failures.empty()) {
    verdict.message =
        fmt::format("{} of {} failed\n\n{}", failures.size(), counted(results.size(), "test"), join(failures, "\n\n"));
  }
  return verdict;
}

void report_cases(const Results& results, Batch& batch, std::size_t index) {
  const std::string& file = batch.test(index).name;
  for (const ReportedResult& result : results) {
    if (!result.is_test) continue;
    batch.case_finished(index, {may_be_same_file(result.class_name, file) ? result.name : title_of(result),
                                result.outcome == Outcome::not_run ? Outcome::failed : result.outcome,
                                result.duration_s.value_or(0), result.message, result.output});
  }
}

}  // namespace muster::report_files
