#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "reuse/code/compiled_methods.h"
#include "reuse/observing/observation.h"
#include "reuse/records/judge.h"

namespace muster::reuse {

/// Which files of a suite count function by function.
enum class Language : std::uint8_t { none, python, dotnet };

/// All that is known of one execution.
struct Evidence {
  const Findings* own = nullptr;
  std::vector<const Findings*> shared;  ///< Of processes that served others too.
  bool has_all_calls = false;           ///< Without that, each file of code counts whole.
  const CompiledMethods* methods = nullptr;
};

/// Turns what was observed into records, once the processes have ended.
class Recorder {
 public:
  Recorder(Present present, Language language, const Conditions& suite_conditions, std::int64_t run);

  /// Outlines together all the code that these have loaded.
  void prepare(const std::vector<const Findings*>& all, Job& job);

  /// Returns the record's id. Empty if it cannot be reused.
  std::string add(const Subject& subject, const Evidence& evidence, const Product& product, Job& job);

  /// Keeps the reason for `muster list --changed --why`. With an id, that record no longer counts.
  void add_obstacle(const Subject& subject, const std::string& obstacle, const std::string& record_id = {});

  /// Each record comes after its parts.
  std::vector<StoredRecord> take() { return std::exchange(stored_, {}); }

 private:
  struct Detail {
    bool by_function = false;
    bool with_docstrings = false;
    auto operator<=>(const Detail&) const = default;
  };

  struct Described {
    Strings hashes;
    std::string obstacle;
  };

  Described describe(const Findings& findings, Detail detail, const Evidence* owner, Job& job);
  std::optional<Input> input_for(const std::string& path, const Sighting& sighting, Detail detail,
                                 const Evidence* owner, Job& job);
  std::optional<Input> code_input(const std::string& path, const Sighting& sighting, Detail detail,
                                  const Evidence* owner, Job& job);
  bool is_assembly(const std::string& path) const;
  bool matters_only_by_kind(const std::string& path, const Sighting& sighting, bool is_shared);
  bool has_changed(const std::string& path, const Sighting& sighting);
  void add_under_each_name(Input input, const std::string& path, std::vector<Input>& inputs);
  std::string keep(std::string bytes);

  Present present_;
  const Places& places_;
  Language language_;
  std::int64_t run_;
  std::vector<StoredRecord> stored_;
  std::set<std::string> kept_;
  std::string suite_conditions_;
  std::map<std::pair<const Findings*, Detail>, Described> shared_;
};

}  // namespace muster::reuse
