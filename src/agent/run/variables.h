#pragma once

#include "agent/run/run_files.h"

namespace muster {

void overlay(StringMap& variables, const StringMap& more);

/// What scripts and collectors get beyond the agent's own variables: those of [run], `values`, and Muster's.
StringMap run_variables(const AgentRun& run, RunFiles& files, const StringMap& values);

/// All that the hosts of a suite have in common.
StringMap suite_variables(const AgentContext& agent, const Suite& localised, const StringMap& configuration);

}  // namespace muster
