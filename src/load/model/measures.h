#pragma once

// The words in which thresholds and goals name the figures of a load run.

#include <optional>
#include <string>
#include <string_view>

#include "model/load/plan.h"

namespace muster::load {

/// The subject that stands for every page.
inline constexpr std::string_view all_pages = "(pages)";

/// 99.9 for "p99.9", and 100 for "max".
std::optional<double> percentile_in(std::string_view metric);

bool is_time(std::string_view metric);

/// Whether it is read from a machine rather than from requests.
bool is_counter(std::string_view metric);

/// These throw InputError. A measure is "p95" or "checkout: p95"; a threshold is "checkout: p95 < 200ms".
Measure parse_measure(std::string_view text);
double parse_amount(const Measure& measure, std::string_view text);
Threshold parse_threshold(std::string_view text);

bool is_upper_limit(const Threshold& threshold);

/// False for one such as "count > 100", which is broken at the start of any run.
bool can_abort(const Threshold& threshold);

std::string describe(const Measure& measure);

/// As `parse_amount` reads it.
std::string exact_amount(const Measure& measure, double amount);

/// "12.3ms", "0.5%", "1,200", or "no data".
std::string format_amount(std::string_view metric, std::optional<double> amount);

/// The same, with as many more digits as it takes to tell it from `limit`.
std::string format_against(std::string_view metric, std::optional<double> amount, double limit);

std::string with_commas(std::uint64_t number);

/// False for the comparisons that are not of numbers.
bool holds(double left, Comparison comparison, double right);

}  // namespace muster::load
