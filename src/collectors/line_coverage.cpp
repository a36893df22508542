#include "collectors/line_coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "collectors/collector.h"
#include "formats/xml_writer.h"
#include "platform/files.h"
#include "platform/system.h"

namespace muster::collectors {
namespace {

constexpr std::size_t files_in_one_gcov = 100;

struct Count {
  std::size_t covered = 0;
  std::size_t lines = 0;

  template <class Key>
  void add(const std::map<Key, std::uint64_t>& hits) {
    lines += hits.size();
    covered += std::ranges::count_if(hits, [](const auto& line) { return line.second > 0; });
  }
  double rate() const { return lines == 0 ? 1 : static_cast<double>(covered) / static_cast<double>(lines); }
  std::string rate_text() const { return fmt::format("{:.4f}", rate()); }
};

template <class Files>
Count count_all(const Files& files) {
  Count count;
  for (const auto& [name, lines] : files) count.add(lines);
  return count;
}

template <class Files>
const typename Files::mapped_type& part_of(const Files& files, const typename Files::key_type& key) {
  static const typename Files::mapped_type none;
  const auto found = files.find(key);
  return found != files.end() ? found->second : none;
}

template <class Files>
Count count_branches(const Files& files) {
  Count count;
  for (const auto& [name, lines] : files) {
    for (const auto& [number, branches] : lines) count.add(branches);
  }
  return count;
}

void write_line(XmlWriter& xml, std::uint64_t number, std::uint64_t hits,
                const std::map<std::string, std::uint64_t>& branches) {
  if (branches.empty())
    return xml.element("line", {{"number", std::to_string(number)}, {"hits", std::to_string(hits)}});
  Count count;
  count.add(branches);
  xml.element("line",
              {{"number", std::to_string(number)},
               {"hits", std::to_string(hits)},
               {"branch", "true"},
               {"condition-coverage", fmt::format("{:.0f}% ({}/{})", 100 * count.rate(), count.covered, count.lines)}});
}

std::uint64_t whole_number(std::string_view text) {
  constexpr double most = 1e18;
  return static_cast<std::uint64_t>(std::clamp(parse_number(trim(text)).value_or(0), 0.0, most));
}

}  // namespace

void LineCoverage::add_lcov(std::string_view text) {
  Lines* lines = nullptr;
  std::string source;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("SF:")) lines = &files_[source = trim(line).substr(3)];
    if (line.starts_with("BRDA:") && lines != nullptr) {
      const Strings fields = split(line.substr(5), ',');
      if (fields.size() == 4)
        branches_[source][whole_number(fields[0])][fields[1] + "," + fields[2]] += whole_number(fields[3]);
    }
    if (!line.starts_with("DA:") || lines == nullptr) continue;
    const Strings fields = split(line.substr(3), ',');
    if (fields.size() >= 2) (*lines)[whole_number(fields[0])] += whole_number(fields[1]);
  }
}

void LineCoverage::add_gcov(const std::map<fs::path, fs::path>& counts) {
  const platform::TemporaryFolder pairs;
  Strings names;
  for (const auto& [data, original] : counts) {
    const fs::path notes = fs::path(original).replace_extension(".gcno");
    if (!fs::exists(notes)) throw Error("there is no " + notes.string(), "merge on the machine that built the tests");
    const std::string& name = names.emplace_back(std::to_string(names.size()));
    fs::create_symlink(fs::absolute(data), pairs.path() / (name + ".gcda"));
    fs::create_symlink(notes, pairs.path() / (name + ".gcno"));
  }
  for (std::size_t first = 0; first < names.size(); first += files_in_one_gcov) {
    Strings words{platform::variable("GCOV").value_or("gcov"), "--json-format", "--stdout"};
    for (std::size_t index = first; index < std::min(names.size(), first + files_in_one_gcov); ++index) {
      words.push_back(names[index] + ".gcda");
    }
    for (const std::string& text : split(output_of({words, pairs.path(), platform::environment()}), '\n')) {
      if (!text.starts_with('{')) continue;
      const nlohmann::json object = nlohmann::json::parse(text);
      const fs::path compiled_in = object.value("current_working_directory", "");
      for (const nlohmann::json& file : object.at("files")) {
        const fs::path source = (compiled_in / file.at("file").get<std::string>()).lexically_normal();
        if (platform::is_system_path(source)) continue;
        for (const nlohmann::json& line : file.at("lines")) {
          files_[source.string()][line.at("line_number").get<std::uint64_t>()] += line.at("count").get<std::uint64_t>();
        }
      }
    }
  }
}

std::string LineCoverage::lcov() const {
  std::string text;
  for (const auto& [name, lines] : files_) {
    text += "SF:" + name + "\n";
    for (const auto& [number, hits] : lines) text += fmt::format("DA:{},{}\n", number, hits);
    for (const auto& [number, branches] : part_of(branches_, name)) {
      for (const auto& [branch, hits] : branches) text += fmt::format("BRDA:{},{},{}\n", number, branch, hits);
    }
    Count count;
    count.add(lines);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", count.lines, count.covered);
  }
  return text;
}

void LineCoverage::write_cobertura(const fs::path& file, const fs::path& project) const {
  std::ofstream out = create_file(file);
  {
    XmlWriter xml(out);
    const auto write_class = [&](const fs::path& source, const Lines& lines) {
      Count count;
      count.add(lines);
      const Branches& branches = part_of(branches_, source.string());
      const std::string name = (is_within(source, project) ? source.lexically_relative(project) : source).string();
      xml.element("class",
                  {{"name", name},
                   {"filename", name},
                   {"line-rate", count.rate_text()},
                   {"branch-rate", count_all(branches).rate_text()}},
                  [&] {
                    xml.element("methods", {});
                    xml.element("lines", {}, [&] {
                      for (const auto& [number, hits] : lines) write_line(xml, number, hits, part_of(branches, number));
                    });
                  });
    };
    const auto write_package = [&] {
      xml.element("classes", {}, [&] {
        for (const auto& [name, lines] : files_) write_class(name, lines);
      });
    };
    const Count total = count_all(files_);
    const Count branches = count_branches(branches_);
    xml.element("coverage",
                {{"line-rate", total.rate_text()},
                 {"lines-covered", std::to_string(total.covered)},
                 {"lines-valid", std::to_string(total.lines)},
                 {"branch-rate", branches.rate_text()},
                 {"branches-covered", std::to_string(branches.covered)},
                 {"branches-valid", std::to_string(branches.lines)},
                 {"timestamp", fmt::format("{:.0f}", unix_now())}},
                [&] {
                  xml.element("sources", {}, [&] { xml.text_element("source", {}, project.string()); });
                  xml.element("packages", {}, [&] {
                    xml.element("package", {{"name", project.filename().string()}, {"line-rate", total.rate_text()}},
                                write_package);
                  });
                });
  }
  close_file(out, file);
}

std::string LineCoverage::summary() const {
  const Count total = count_all(files_);
  const Count branches = count_branches(branches_);
  const std::string lines =
      fmt::format("{} of {} ({:.1f}%)", total.covered, counted(total.lines, "line"), 100 * total.rate());
  return branches.lines == 0 ? lines
                             : fmt::format("{}, and {} of {} branches", lines, branches.covered, branches.lines);
}

}  // namespace muster::collectors
