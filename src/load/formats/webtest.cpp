#include <fmt/core.h>

#include <cctype>
#include "base/error.h"
#include "formats/encodings.h"
#include "load/formats/reading.h"

namespace muster::load {
namespace {

using visual_studio::Setting;

constexpr Seconds usual_timeout_s = 300;

std::vector<Field> fields_in(const Setting& parent, std::string_view path) {
  std::vector<Field> fields;
  for (const Setting& element : parent.all(path)) {
    fields.push_back({element.verbatim("Name"), element.verbatim("Value"), element.flag("UrlEncode").value_or(true)});
  }
  return fields;
}

ValidationLevel level_of(const Setting& rule) {
  const std::string level = lower(rule.text("Level"));
  return level == "low" ? ValidationLevel::low : level == "medium" ? ValidationLevel::medium : ValidationLevel::high;
}

RowOrder order_of(const Setting& table) {
  static const std::map<std::string, RowOrder> orders{{"", RowOrder::sequential},
                                                      {"Sequential", RowOrder::sequential},
                                                      {"Random", RowOrder::random},
                                                      {"Unique", RowOrder::unique},
                                                      {"DoNotMoveCursor", RowOrder::fixed}};
  const auto found = orders.find(table.text("AccessMethod"));
  if (found == orders.end())
    table.fail("the AccessMethod is unknown", "use Sequential, Random, Unique or DoNotMoveCursor");
  return found->second;
}

/// Visual Studio saves a password as base64 of whole blocks of eight bytes.
bool is_encrypted(const std::string& password) {
  constexpr std::size_t block_bytes = 8;
  const std::size_t digits = password.find_last_not_of('=') + 1;
  const auto is_digit = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/'; };
  return digits > 0 && password.size() % 4 == 0 && digits * 3 / 4 % block_bytes == 0 &&
         std::ranges::all_of(password.substr(0, digits), is_digit);
}

std::string password_of(const Setting& root, const Overrides& overrides) {
  const auto gives_it = [](const std::string& parameter) {
    return lower(parameter).starts_with("credentialpassword=");
  };
  if (std::ranges::any_of(overrides.parameters, gives_it)) return "{{CredentialPassword}}";
  std::string stored = root.verbatim("CredentialPassword");
  if (is_encrypted(stored)) {
    root.fail("the CredentialPassword is encrypted, and Muster cannot read it",
              "write {{env.PASSWORD}} in its place, or pass --param 'CredentialPassword={{env.PASSWORD}}'");
  }
  return stored;
}

class WebTestReader {
 public:
  /// An included test may inherit the credentials and rules of `parent`.
  WebTestReader(const std::string& path, Reading& reading, const WebTestReader* parent)
      : reading_(reading), file_(path, {"WebTest"}, reading.notes), root_(file_.root()) {
    test_ = {.place = root_.place(),
             .name = root_.text("Name").empty() ? fs::path(path).stem().string() : root_.text("Name"),
             .parameters = pairs_in(root_, "ContextParameters/ContextParameter"),
             .stop_on_error = root_.flag("StopOnError").value_or(false),
             .fresh_variables = true,
             .visual_studio = true};
    if (parent != nullptr) {
      credentials_ = parent->credentials_;
      rules_ = parent->rules_;
    }
    if (credentials_.user.empty() && !root_.verbatim("CredentialUserName").empty()) {
      credentials_ = {.user = root_.verbatim("CredentialUserName"),
                      .password = password_of(root_, reading.overrides),
                      .when_challenged = true,
                      .preauthenticate = root_.flag("PreAuthenticate").value_or(true),
                      .inherited = true};
    }
    for (const Setting& rule : root_.all("ValidationRules/ValidationRule")) rules_.push_back(rule);
  }

  static Test read(const std::string& place, const std::string& path, Reading& reading, const WebTestReader* parent) {
    if (!reading.has_file(place, path)) return {};
    reading.open(place, path);
    Test test = WebTestReader(path, reading, parent).read();
    reading.close();
    return test;
  }

 private:
  Test read() {
    if (const std::string proxy = root_.text("Proxy");
        !proxy.empty() && lower(proxy) != "default" && reading_.overrides.proxy.empty()) {
      if (!reading_.proxy.empty() && reading_.proxy != proxy)
        root_.fail("another web test has another Proxy", "choose one for all with --proxy");
      reading_.proxy = proxy;
    }
    for (const Setting& source : root_.all("DataSources/DataSource")) read_data(source);
    std::vector<Step> steps;
    for (const Setting& plugin : root_.all("WebTestPlugins/WebTestPlugin")) add_plugin(plugin, steps);
    add_items(root_, steps);
    test_.steps = std::move(steps);
    return std::move(test_);
  }

  void refuse(const std::string& kind, const NetRule& rule) {
    reading_.refuse_custom(rule.element.place(), fmt::format("the {} {}", kind, rule.full_name()));
  }

  void add_plugin(const Setting& element, std::vector<Step>& steps) {
    const NetRule rule(element);
    if (std::optional<Step> step = step_from_plugin(rule)) return steps.push_back(std::move(*step));
    refuse("plug-in", rule);
  }

  void read_data(const Setting& source) {
    const std::string provider = source.required("Provider");
    const bool is_xml = upper(provider).ends_with(".XML");
    if (!is_xml && !upper(provider).ends_with(".CSV")) {
      source.fail(fmt::format("the data source {} is a database ({})", source.text("Name"), provider),
                  "export it to CSV");
    }
    const std::string file = source.locate(replace_all(source.required("Connection"), "|DataDirectory|", "."));
    for (const Setting& table : source.all("Tables/DataSourceTable")) {
      const std::string name = table.required("Name");
      test_.tables.push_back(
          {source.place(), source.required("Name") + "." + name, file, is_xml ? name : "", order_of(table)});
    }
  }

  void add_items(const Setting& parent, std::vector<Step>& steps) {
    for (const Setting& items : parent.all("Items")) {
      for (const Setting& item : items.all()) add_item(item, steps);
    }
  }

  void add_item(const Setting& item, std::vector<Step>& steps) {
    const std::string kind = item.name();
    if (kind == "Request") {
      steps.push_back({.place = item.place(), .request = read_request(item)});
      const Seconds think_s = amount_in(item, "ThinkTime");
      if (think_s > 0) steps.push_back({.kind = StepKind::think, .think_s = think_s});
    } else if (kind == "TransactionTimer") {
      steps.push_back({.kind = StepKind::transaction, .place = item.place(), .name = item.required("Name")});
      add_items(item, steps.back().steps);
    } else if (kind == "Loop" || kind == "Condition") {
      add_conditional(item, steps);
    } else if (kind == "IncludedWebTest" && item.flag("IsCodedWebTest").value_or(false)) {
      reading_.refuse_custom(item.place(), "the coded web test " + item.text("Name"));
    } else if (kind == "IncludedWebTest") {
      const bool inherits = item.flag("InheritWebTestSettings").value_or(false);
      include(read(item.place(), item.path("Path"), reading_, inherits ? this : nullptr), test_, steps);
    } else if (kind != "Comment") {
      item.fail(fmt::format("<{}> is not an item that Muster knows", kind), "remove it");
    }
  }

  void add_conditional(const Setting& item, std::vector<Step>& steps) {
    const std::vector<Setting> rules = item.all("ConditionalRule");
    if (rules.size() != 1) item.fail(fmt::format("<{}> needs one ConditionalRule", item.name()));
    const NetRule rule(rules.front());
    Step step{.kind = item.name() == "Loop" ? StepKind::loop : StepKind::branch,
              .place = item.place(),
              .condition = condition_from(rule)};
    add_items(item, step.steps);
    for (const Setting& branch : item.all("Then")) add_items(branch, step.steps);
    for (const Setting& branch : item.all("Else")) add_items(branch, step.otherwise);
    if (!step.condition) return refuse("condition, with all that it guards,", rule);
    if (rule.name() == "ForLoopRule" || rule.name() == "CountingLoopRule") {
      step.name = step.condition->probe.subject.empty() ? "pass at " + item.place() : step.condition->probe.subject;
      step.condition->probe.subject = step.name;
      step.count_from = rule.number("InitialValue", 1);
      step.count_by = rule.number("IncrementValue", 1);
    }
    for (const Setting& holder : {item, rule.element}) {
      if (holder.text("MaxIterations") != "-1" && holder.count("MaxIterations"))
        step.most_passes = holder.count("MaxIterations");
      step.advance_data |= holder.flag("AdvanceDataCursors").value_or(false);
    }
    steps.push_back(std::move(step));
  }

  Request read_request(const Setting& element, bool is_dependent = false) {
    const std::string charset = lower(element.text("Encoding"));
    Request request{.place = element.place(),
                    .name = element.text("ReportingName"),
                    .method = element.text("Method").empty() ? "GET" : upper(element.text("Method")),
                    .url = element.required("Url"),
                    .query = fields_in(element, "QueryStringParameters/QueryStringParameter"),
                    .headers = fields_in(element, "Headers/Header"),
                    .charset = charset == "utf-8" ? "" : charset,
                    .credentials = credentials_,
                    .timeout_s = amount_in(element, "Timeout"),
                    .follow_redirects = element.flag("FollowRedirects").value_or(true),
                    .parse_dependents = !is_dependent && element.flag("ParseDependentRequests").value_or(true),
                    .cache = element.flag("Cache").value_or(false),
                    .record = element.flag("RecordResult").value_or(true),
                    .http_1_0 = element.text("Version") == "1.0",
                    .any_status = element.flag("IgnoreHttpStatusCode").value_or(false),
                    .visual_studio = true};
    if (request.timeout_s == 0) request.timeout_s = usual_timeout_s;
    if (const std::uint32_t status = element.count("ExpectedHttpStatusCode").value_or(0)) request.statuses = {status};
    read_body(element, request);
    read_rules(element, request, is_dependent);
    for (const Setting& child : element.all("DependentRequests/Request")) {
      Request dependent = read_request(child, true);
      std::ranges::move(std::exchange(dependent.dependents, {}), std::back_inserter(request.dependents));
      request.dependents.push_back(std::move(dependent));
    }
    return request;
  }

  static void read_body(const Setting& element, Request& request) {
    for (const Setting& form : element.all("FormPostHttpBody")) {
      request.form = fields_in(form, "FormPostParameter");
      for (const Setting& upload : form.all("FileUploadParameter")) {
        const std::string file = upload.path("FileName");
        const std::string shown = upload.text("FileUploadName");
        request.form.push_back({upload.verbatim("Name"), shown.empty() ? fs::path(file).filename().string() : shown,
                                true, file, upload.text("ContentType"),
                                upload.flag("GenerateUniqueName").value_or(false)});
      }
    }
    for (const Setting& body : element.all("StringHttpBody")) {
      request.content_type = body.text("ContentType");
      body.at([&] { request.body = from_charset(from_base64(body.text()), "UTF-16LE"); });
      if (body.flag("InsertByteOrderMark").value_or(false)) request.body->insert(0, "\xEF\xBB\xBF");
    }
    for (const Setting& body : element.all("BinaryHttpBody")) {
      request.content_type = body.text("ContentType");
      body.at([&] { request.body_bytes = from_base64(body.text("Data").empty() ? body.text() : body.text("Data")); });
    }
  }

  void read_rules(const Setting& element, Request& request, bool is_dependent) {
    for (const Setting& plugin : element.all("RequestPlugins/RequestPlugin")) refuse("plug-in", NetRule(plugin));
    for (const Setting& written : element.all("ExtractionRules/ExtractionRule")) {
      const NetRule rule(written);
      if (std::optional<Extraction> extraction = extraction_from(rule)) {
        request.extractions.push_back(std::move(*extraction));
      } else {
        refuse("extraction rule", rule);
      }
    }
    std::vector<Setting> rules = element.all("ValidationRules/ValidationRule");
    if (!is_dependent) rules.insert(rules.end(), rules_.begin(), rules_.end());
    for (const Setting& written : rules) {
      if (level_of(written) > reading_.level) continue;
      const NetRule rule(written);
      if (const std::optional<std::vector<Check>> checks = checks_from(rule, element)) {
        request.checks.insert(request.checks.end(), checks->begin(), checks->end());
      } else {
        refuse("validation rule", rule);
      }
    }
  }

  Reading& reading_;
  visual_studio::SettingsFile file_;
  Setting root_;
  Test test_;
  Credentials credentials_;
  std::vector<Setting> rules_;  ///< For every request.
};

}  // namespace

Test read_webtest(const std::string& place, const std::string& file, Reading& reading) {
  return WebTestReader::read(place, file, reading, nullptr);
}

}  // namespace muster::load
