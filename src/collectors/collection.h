#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "collectors/collector.h"

namespace muster::collectors {

struct CollectedFile {
  fs::path path;
  fs::path name;
};

/// The collectors of one run on one agent. Nothing here throws: a collector that fails is noted, once.
class Collection {
  struct Member;

 public:
  using Note = std::function<void(const std::string& message)>;

  /// The recordings of one test, or of the run.
  class Take {
   public:
    void before_kill();

    /// Returns the files to keep. They last as long as the collection's folder.
    std::vector<CollectedFile> end(const Ending& ending);

   private:
    friend Collection;

    struct Track {
      Member& member;
      fs::path folder;
      std::unique_ptr<Recording> recording;
    };

    std::vector<Track> tracks_;
  };

  /// Keeps its files in the scratch folder of `run info`.
  Collection(const std::vector<CollectorSettings>& settings, MachineUse use, RunInfo run_info, Note note);
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;

  bool has_any_per_test() const;
  bool needs_tests_singly() const;
  void prepare_host(StringMap& environment, const fs::path& scratch);

  Take begin_run() { return begin(run_info_.host_context, false); }

  /// `context` must outlive the take.
  Take begin_test(const HostContext& host_context) { return begin(host_context, true); }

 private:
  struct Member {
    std::string kind;
    bool per_test;
    bool kept_always;
    const Note& note;
    std::unique_ptr<Collector> collector;
    std::atomic<bool> has_failed = false;

    template <class Step>
    void attempt(Step step);
  };

  Take begin(const HostContext& host_context, bool per_test);

  RunInfo run_info_;
  Note note_;
  std::list<Member> members_;
  std::atomic<std::uint64_t> tracks_ = 0;
};

}  // namespace muster::collectors
