#pragma once

// A scenario made ready for one event loop: its names are looked up, and all that never changes is written out.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "load/model/totals.h"
#include "load/script/inspection.h"

namespace muster::load {

struct PreparedRequest {
  const Request& request;
  Template url;
  std::vector<Template> headers;  ///< For each browser, with the browser's own.
  Template private_headers;       ///< Those that a redirect must not take to another server.
  bool names_host = false;
  Template basic_credentials;
  Template content_type;
  std::optional<Template> body;
  std::vector<PreparedExtraction> extractions;
  std::vector<PreparedCheck> checks;
  std::vector<PreparedCheck> page_checks;
  bool needs_body = false;
  std::vector<PreparedRequest> dependents;
  std::unique_ptr<PreparedRequest> found_dependent;  ///< Stands for each that is found in the page.
  std::string name;
  Series* series = nullptr;
  Series* redirects = nullptr;
  Series* page = nullptr;
};

struct Node {
  const Step& step;
  std::unique_ptr<PreparedRequest> request;
  Template value;
  std::optional<std::uint32_t> slot;
  std::optional<PreparedCheck> condition;
  Series* series = nullptr;
  std::vector<Node> steps;
  std::vector<Node> otherwise;
};

struct PreparedTest {
  const Test& test;
  std::vector<Node> steps;
  std::vector<std::pair<std::uint32_t, Template>> first_values;  ///< Parameters that steps also write.
  std::vector<std::uint32_t> tables;
  Series* series = nullptr;
  Series* executions = nullptr;  ///< For a framework's test, each of which counts as a request.
};

class Program {
 public:
  /// Its series go into `tallies`. Throws InputError, with the place of the mistake.
  Program(const Scenario& scenario, Resources& resources, Tallies& tallies);

  Scope new_scope() const;

  Names names;
  std::vector<PreparedTest> tests;
  std::optional<PreparedTest> setup;
  std::optional<PreparedTest> teardown;
  Strings origins;  ///< Those that are known before the run.

 private:
  PreparedTest prepare(const Test& test);
  std::vector<Node> prepare(const std::vector<Step>& steps);
  PreparedRequest prepare(const Request& request, const std::string& name);
  void prepare_url(PreparedRequest& prepared);
  void prepare_headers(PreparedRequest& prepared);
  void prepare_body(PreparedRequest& prepared);
  void prepare_multipart(PreparedRequest& prepared);
  Series* series(SeriesKind kind, const std::string& name);

  const Scenario& scenario_;
  Resources& resources_;
  Tallies& tallies_;
  std::vector<std::unique_ptr<Request>> made_up_;
};

/// Finds the mistakes that need no agent to find. Throws InputError.
void check_plan(const LoadPlan& plan);

}  // namespace muster::load
