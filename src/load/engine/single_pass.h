#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/load/plan.h"
#include "model/plan/plan.h"

namespace muster::load {

/// Has one user go through each test once, in this process and without thinking, and shows a line for each request.
/// True if there was a request and nothing failed. Throws Error if this machine cannot do it.
bool run_once(LoadPlan plan, const std::vector<Suite>& suites, const std::function<void(const std::string&)>& show);

}  // namespace muster::load
