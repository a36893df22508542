#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/plan/plan.h"
#include "reuse/code/compiled_methods.h"
#include "reuse/observing/scope.h"
#include "reuse/records/judge.h"

namespace muster::reuse {

/// Tests that run, or are reused, as one: those that share a process, with those that they need.
struct Unit {
  std::vector<TestCase> tests;
  std::vector<std::uint32_t> positions;  ///< In the listing.
  bool has_several_processes = false;    ///< Its tests come in separate batches.
  Subject subject;
  Judgement judgement;
  bool is_never_reused = false;
  bool is_reused = false;

  // Once it has begun to run:
  Scope* scope = nullptr;
  std::vector<RecordedTest> results;
  bool is_spoiled = false;  ///< Something did not end well.
  bool contradicts_record = false;
  bool has_all_methods = true;
  CompiledMethods methods;
};

/// The units of the tests that the plan selects from a listing.
std::vector<Unit> selected_units(const Plan& plan, const Suite& suite, const StringMap& configuration,
                                 std::vector<TestCase> listing);

/// Tells a test from all others of its suite.
std::string identity_of(const Suite& suite, const TestCase& test);

}  // namespace muster::reuse
