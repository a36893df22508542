#pragma once

// A feature is something that a plan can ask for, and that a program without it would silently leave out. Agents say
// which they have, and a plan goes only to a controller and agents that have all that it needs.

#include <string>

#include "base/text.h"
#include "model/plan/attributes.h"
#include "model/plan/plan.h"

namespace muster {

/// All that this program has.
Strings own_features();

/// Throws InputError if the plan names a feature that this program lacks. `where` is the machine to upgrade.
void check_features(const Plan& plan, std::string_view where);

/// Those that the plan names, and those that it uses.
Strings features_needed(const Plan& plan);

/// Marks an agent with the features that it lacks, if there are any.
void mark_missing_features(Attributes& attributes, const Strings& agent_features);

/// `requirements`, and those that keep the plan from agents which lack its features. A pool meets the latter, since
/// nobody knows its agents' features until they start.
Strings with_features(Strings requirements, const Plan& plan);

/// Undoes `with_features`, for messages.
Strings without_features(Strings requirements);

/// The feature that a requirement from `with_features` stands for. Empty for any other.
std::string feature_in(const std::string& requirement);

}  // namespace muster
