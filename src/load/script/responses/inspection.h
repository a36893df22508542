#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/http/browser_state.h"
#include "load/script/names.h"
#include "load/script/responses/html.h"
#include "load/script/responses/json_path.h"
#include "load/script/responses/markup.h"

namespace muster::load {

struct PreparedProbe {
  /// Throws InputError.
  PreparedProbe(const Probe& written, Names& names);

  bool needs_body() const;

  const Probe& probe;
  std::optional<Template> subject;  ///< For a variable, its value; nothing if it can have none.
  Template detail;
  Template where_value;
  bool is_compared = false;
  std::optional<JsonPath> json_path;  ///< Unless it changes with a user's values.
};

struct PreparedCheck {
  PreparedCheck(const Check& written, Names& names);

  const Check& check;
  PreparedProbe probe;
  Template value;
  std::string complaint;  ///< Made from what the file says, so it holds none of a run's values.
};

struct PreparedExtraction {
  PreparedExtraction(const Extraction& written, Names& names);

  const Extraction& extraction;
  PreparedProbe probe;
  std::uint32_t slot;
  std::string complaint;
};

/// After a miss, which a value left from an earlier response would hide. Visual Studio keeps that value.
void forget(const PreparedExtraction& extraction, Scope& scope);

/// Looks into a user's latest response. Every member may throw StepError.
struct Inspection {
  bool passes(const PreparedCheck& check);

  /// False if it found nothing.
  bool extract(const PreparedExtraction& extraction, const Names& names);
  /// Applies a response's rules. `error` gets the first complaint, unless it has one already.
  void judge(const std::vector<PreparedCheck>& checks, const std::vector<PreparedExtraction>& extractions,
             const Names& names, std::string& error);

  const Html& html();
  const Markup& markup();
  const JsonValue& json();

  const Response& response;
  std::string_view url;
  Scope& scope;
  const CookieJar& cookies;
  Seconds now = 0;
  Seconds time_s = 0;
  Seconds page_time_s = 0;
  bool failed = false;
  std::optional<Html> parsed;
  std::optional<Markup> scanned;
  std::optional<JsonValue> document;
};

}  // namespace muster::load
