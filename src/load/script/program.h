#pragma once

// A scenario made ready for one event loop: its names are looked up, and all that never changes is written out.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "load/model/totals.h"
#include "load/script/responses/inspection.h"

namespace muster::load {

struct PreparedRequest;

/// Header lines, by who may have them.
struct PreparedHeaders {
  Template open;
  Template home_only;  ///< For the request's own server, and not one that it redirects to.
  Template page_only;  ///< The test's secrets, which no dependent or extracted link takes to another server.
  Template proxy_only;
  Template cookies;  ///< For its own server, in one line with the user's.
  bool cookies_are_inherited = false;
};

/// OAuth's client credentials.
struct PreparedToken {
  std::unique_ptr<PreparedRequest> request;
  Template identity;  ///< Users for whom it is the same share a token.
  std::uint32_t token_slot = 0;
  std::uint32_t lifetime_slot = 0;
};

struct PreparedRequest {
  const Request& request;
  Template url;
  std::vector<PreparedHeaders> headers;  ///< For each browser, with the browser's own.
  bool names_host = false;
  bool origin_is_extracted = false;  ///< A response chooses its server.
  Template basic_credentials;
  std::optional<PreparedToken> token;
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
  std::vector<std::uint32_t> tables;  ///< Those that a loop uses.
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
  std::vector<std::uint32_t> tables_used_since(std::size_t uses) const;
  PreparedRequest prepare(const Request& request, const std::string& name);
  void prepare_url(PreparedRequest& prepared);
  void prepare_headers(PreparedRequest& prepared);
  void prepare_credentials(PreparedRequest& prepared, PreparedHeaders& headers);
  PreparedToken prepare_token(const Request& request);
  void add_header(PreparedHeaders& to, const Field& header);
  void prepare_body(PreparedRequest& prepared);
  void prepare_multipart(PreparedRequest& prepared);
  Series* series(SeriesKind kind, const std::string& name);
  std::string name_for_step(const Step& step) const;

  const Scenario& scenario_;
  Resources& resources_;
  Tallies& tallies_;
  std::vector<std::unique_ptr<Request>> made_up_;
  std::string stream_name_;  ///< Of the stream whose steps are being prepared.
};

}  // namespace muster::load
