#include "load/model/measures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace muster::load {
namespace {

const Strings& request_metrics() {
  static const Strings names{"p50", "p95", "p99", "max", "mean", "error_rate", "errors", "rps", "count"};
  return names;
}

const Strings& counters() {
  static const Strings names{"cpu_percent", "memory_available_mb", "disk_mb_per_s", "network_mb_per_s"};
  return names;
}

bool is_share(std::string_view metric) { return metric == "error_rate" || metric.ends_with("_percent"); }

constexpr std::string_view baseline_word = "baseline";

/// The percent of a share are points, since a tenth more than no errors would be no margin.
Margin parse_margin(const Measure& measure, std::string_view text) {
  if (text.empty()) return {};
  if (text.front() != '+' && text.front() != '-')
    throw InputError("a baseline takes a margin with + or -", "write baseline + 10%");
  const double sign = text.front() == '+' ? 1 : -1;
  text = trim(text.substr(1));
  if (is_share(measure.metric) || !text.ends_with('%')) return {.amount = sign * parse_amount(measure, text)};
  const std::optional<double> percent = parse_number(trim(text.substr(0, text.size() - 1)));
  if (!percent) throw InputError(fmt::format("\"{}\" is not a percentage", text));
  return {.percent = sign * *percent};
}

}  // namespace

std::optional<double> percentile_in(std::string_view metric) {
  if (metric == "max") return 100;
  const std::optional<double> percent = metric.starts_with('p') ? parse_number(metric.substr(1)) : std::nullopt;
  return percent && *percent > 0 && *percent <= 100 ? percent : std::nullopt;
}

bool is_time(std::string_view metric) { return metric == "mean" || percentile_in(metric); }

bool is_counter(std::string_view metric) { return std::ranges::count(counters(), metric) > 0; }

Measure parse_measure(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  Measure measure{.metric = std::string(trim(text.substr(colon + 1)))};
  if (colon != std::string_view::npos) measure.subject = trim(text.substr(0, colon));
  Strings known = request_metrics();
  known.insert(known.end(), counters().begin(), counters().end());
  if (!percentile_in(measure.metric) && std::ranges::count(known, measure.metric) == 0) {
    throw InputError(fmt::format("there is no metric \"{}\"", measure.metric), suggestion(measure.metric, known));
  }
  return measure;
}

double parse_amount(const Measure& measure, std::string_view text) {
  text = trim(text);
  if (is_time(measure.metric)) {
    if (parse_number(text)) throw InputError(fmt::format("\"{}\" needs a unit", text), "write 200ms or 2s");
    return parse_duration(text);
  }
  const bool has_sign = is_share(measure.metric) && text.ends_with('%');
  const std::optional<double> number = parse_number(trim(text.substr(0, text.size() - (has_sign ? 1 : 0))));
  if (!number) throw InputError(fmt::format("\"{}\" is not a number", text));
  if (measure.metric == "error_rate" && !has_sign && *number != 0) {
    throw InputError(fmt::format("\"{}\" could be a fraction or a percentage", text), "write it as in 1%");
  }
  return *number;
}

Threshold parse_threshold(std::string_view text) {
  const std::size_t sign = text.find_last_of("<>");
  if (sign == std::string_view::npos) {
    throw InputError(fmt::format("the threshold \"{}\" compares nothing", text),
                     R"(write "p95 < 200ms", "error_rate <= 1%" or "checkout: rps > 50")");
  }
  const bool or_equal = text.substr(sign + 1).starts_with('=');
  Threshold threshold{.text = std::string(trim(text)), .measure = parse_measure(text.substr(0, sign))};
  if (text[sign] == '<') {
    threshold.comparison = or_equal ? Comparison::at_most : Comparison::below;
  } else {
    threshold.comparison = or_equal ? Comparison::at_least : Comparison::above;
  }
  const std::string_view amount = trim(text.substr(sign + (or_equal ? 2 : 1)));
  if (amount.starts_with(baseline_word)) {
    threshold.margin = parse_margin(threshold.measure, trim(amount.substr(baseline_word.size())));
  } else {
    threshold.limit = parse_amount(threshold.measure, amount);
  }
  return threshold;
}

bool is_upper_limit(const Threshold& threshold) {
  return threshold.comparison == Comparison::below || threshold.comparison == Comparison::at_most;
}

bool can_abort(const Threshold& threshold) {
  const std::string& metric = threshold.measure.metric;
  return !threshold.only_warns && (is_upper_limit(threshold) || (metric != "count" && metric != "errors"));
}

std::string describe(const Measure& measure) {
  return measure.subject.empty() ? measure.metric : measure.subject + ": " + measure.metric;
}

std::string exact_amount(const Measure& measure, double amount) {
  if (is_time(measure.metric)) return fmt::format("{}s", amount);
  return fmt::format("{}{}", amount, is_share(measure.metric) ? "%" : "");
}

std::string with_commas(std::uint64_t number) {
  return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string format_amount(std::string_view metric, std::optional<double> amount) {
  if (!amount) return "no data";
  if (is_time(metric)) {
    return *amount < 0.9995 ? fmt::format("{:.3g}ms", *amount * 1000) : fmt::format("{:.2f}s", *amount);
  }
  if (is_share(metric)) return fmt::format("{:.3g}%", *amount);
  return *amount < 100 ? fmt::format("{:.3g}", *amount) : with_commas(std::llround(*amount));
}

std::string format_against(std::string_view metric, std::optional<double> amount, double limit) {
  std::string usual = format_amount(metric, amount);
  if (!amount || *amount == limit || usual != format_amount(metric, limit)) return usual;
  const bool in_ms = usual.ends_with("ms");
  const auto rounded = [&](double value, int decimals) {
    return fmt::format("{:.{}f}", value * (in_ms ? 1000 : 1), decimals);
  };
  constexpr int most_decimals = 9;
  int decimals = 1;
  while (decimals < most_decimals && rounded(*amount, decimals) == rounded(limit, decimals)) ++decimals;
  return rounded(*amount, decimals) + usual.substr(usual.find_last_of("0123456789") + 1);
}

bool holds(double left, Comparison comparison, double right) {
  switch (comparison) {
    case Comparison::number:
      return left == right;
    case Comparison::below:
      return left < right;
    case Comparison::at_most:
      return left <= right;
    case Comparison::above:
      return left > right;
    case Comparison::at_least:
      return left >= right;
    default:
      return false;
  }
}

}  // namespace muster::load
