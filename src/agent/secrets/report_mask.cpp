#include "agent/secrets/report_mask.h"

#include <boost/pfr/core.hpp>
#include <type_traits>

namespace muster {
namespace {

using TextChange = std::string (SecretMask::*)(std::string) const;

/// Reaches every text in a message, so that a member which is added later cannot be forgotten.
template <class Value>
void change_texts(Value& value, const SecretMask& mask, TextChange change) {
  if constexpr (std::is_same_v<Value, std::string>) {
    value = (mask.*change)(std::move(value));
  } else if constexpr (requires { typename Value::mapped_type; }) {
    for (auto& entry : value) change_texts(entry.second, mask, change);
  } else if constexpr (requires { value.begin(); }) {
    for (auto& item : value) change_texts(item, mask, change);
  } else if constexpr (requires { value.use_count(); }) {
    if (!value) return;
    value = std::make_shared<typename Value::element_type>(*value);
    change_texts(*value, mask, change);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) change_texts(*value, mask, change);
  } else if constexpr (std::is_class_v<Value>) {
    boost::pfr::for_each_field(value, [&](auto& member) { change_texts(member, mask, change); });
  }
}

template <class Kind>
void hide_in(Kind& report, const SecretMask& mask) {
  // Digests and hashes may hold a short secret by chance, and must stay as they are.
  if constexpr (std::is_same_v<Kind, ArtifactSaved>) {
    report.artifact.path = mask.hide(std::move(report.artifact.path));
  } else if constexpr (std::is_same_v<Kind, TestsFound>) {
    change_texts(report.tests, mask, &SecretMask::hide);
  } else if constexpr (!std::is_same_v<Kind, LoadNews>) {
    change_texts(report, mask, &SecretMask::hide);
  }
}

void change_plan(Plan& plan, const SecretMask& mask, TextChange change) {
  for (Suite& suite : plan.suites) {
    change_texts(suite.arguments, mask, change);
    change_texts(suite.environment, mask, change);
  }
  for (NamedTest& test : plan.only) change_texts(test.name, mask, change);
}

}  // namespace

void hide_secrets(Plan& plan, const SecretMask& mask) {
  // An earlier run's names are masked already.
  change_plan(plan, mask, &SecretMask::reveal);
  change_plan(plan, mask, &SecretMask::hide);
}

void ReportMask::receive(Order& order) {
  if (auto* opened = std::get_if<OpenRun>(&order); opened != nullptr && !opened->secrets.empty()) {
    const SecretMask& mask = masks_[opened->run] = SecretMask(opened->secrets);
    change_plan(opened->plan, mask, &SecretMask::reveal);
    change_texts(opened->variables, mask, &SecretMask::reveal);
    // The load engine masks what it quotes. A password such as "admin" must not rename the rows that thresholds judge.
    if (opened->plan.load) masks_.erase(opened->run);
  } else if (auto* task = std::get_if<RunTask>(&order); task != nullptr && masks_.contains(task->run)) {
    change_texts(task->variables, masks_.at(task->run), &SecretMask::reveal);
  } else if (auto* lease = std::get_if<Lease>(&order); lease != nullptr && masks_.contains(lease->run)) {
    leases_[lease->id] = lease->run;
    change_texts(lease->variables, masks_.at(lease->run), &SecretMask::reveal);
    change_texts(lease->tests, masks_.at(lease->run), &SecretMask::reveal);
  }
}

void ReportMask::apply(Report& report) {
  if (masks_.empty()) return;
  std::visit(
      [&]<class Kind>(Kind& told) {
        RunId run = 0;
        if constexpr (requires { told.lease; }) {
          if (leases_.contains(told.lease)) run = leases_.at(told.lease);
        } else if constexpr (requires { told.run; }) {
          run = told.run;
        }
        if (masks_.contains(run)) hide_in(told, masks_.at(run));
        if constexpr (std::is_same_v<Kind, LeaseEnded>) leases_.erase(told.lease);
        if constexpr (std::is_same_v<Kind, RunClosed>) masks_.erase(run);
      },
      report);
}

}  // namespace muster
