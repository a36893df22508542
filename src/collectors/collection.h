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

  /// Keeps its files in the scratch folder of `surroundings`.
  Collection(const std::vector<CollectorSettings>& settings, Post post, Surroundings surroundings, Note note);
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;

  bool has_any_per_test() const;
  bool needs_tests_singly() const;
  void prepare_host(StringMap& environment, const fs::path& scratch);

  Take begin_run() { return begin(surroundings_.scene, false); }

  /// `scene` must outlive the take.
  Take begin_test(const Scene& scene) { return begin(scene, true); }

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

  Take begin(const Scene& scene, bool per_test);

  Surroundings surroundings_;
  Note note_;
  std::list<Member> members_;
  std::atomic<std::uint64_t> tracks_ = 0;
};

}  // namespace muster::collectors
