#include "formats/data_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "formats/stray_rows.h"
#include "formats/xml.h"

namespace muster {
namespace {

constexpr std::uintmax_t most_bytes = std::uintmax_t{1} << 30;
constexpr std::size_t most_title_lines = 5;

class CsvReader {
 public:
  explicit CsvReader(const fs::path& file) : file_(file.string()), text_(read_text_file(file, most_bytes)) {
    if (!contains(text_, "\n")) std::ranges::replace(text_, '\r', '\n');
    const std::string valid = valid_utf8(text_);
    const auto fault = std::min(std::ranges::mismatch(text_, valid).in1, std::ranges::find(text_, '\0'));
    if (fault != text_.end()) {
      throw InputError(fmt::format("{}:{}: the text is not UTF-8", file_, std::count(text_.begin(), fault, '\n') + 1),
                       "save it as \"CSV UTF-8\"");
    }
  }

  DataTable read() {
    choose_separator();
    DataTable table;
    std::size_t first_line = 0;
    std::size_t last_line = 0;
    while (next_ < text_.size()) {
      const std::size_t line = line_;
      Strings row = read_row();
      if (std::ranges::all_of(row, [](const std::string& value) { return trim(value).empty(); })) continue;
      while (row.size() > table.columns.size() && trim(row.back()).empty()) row.pop_back();
      if (table.columns.empty()) {
        for (const std::string& name : row) table.columns.emplace_back(trim(name));
      } else if (row.size() > 1 && row == table.columns) {
        throw InputError(fmt::format("{}:{}: this row repeats the header", file_, line), "remove it");
      } else if (row.size() == table.columns.size()) {
        if (table.rows.empty()) first_line = line;
        last_line = line;
        table.rows.push_back(std::move(row));
      } else if (table.columns.size() == 1 && table.rows.size() < most_title_lines) {
        throw InputError(
            fmt::format("{}:{}: this row has {}, but the first has one, as a title would", file_, line,
                        counted(row.size(), "value")),
            fmt::format("remove any title above the header, and quote a value that holds '{}'", separator_));
      } else {
        throw InputError(
            fmt::format("{}:{}: this row has {}, but the header has {}", file_, line, counted(row.size(), "value"),
                        table.columns.size()),
            fmt::format("name the columns in the first row, and quote a value that holds '{}'", separator_));
      }
    }
    if (table.rows.empty()) return table;
    if (starts_with_units(table)) refuse_row(first_line, "units");
    if (ends_with_total(table)) refuse_row(last_line, "a total");
    return table;
  }

 private:
  [[noreturn]] void refuse_row(std::size_t line, std::string_view kind) const {
    throw InputError(fmt::format("{}:{}: this row seems to hold {}, and not data", file_, line, kind),
                     "remove it or, if it is data, move it between two other rows");
  }

  /// Spreadsheets use ";" where a comma is the decimal mark, and may say so in a first line.
  void choose_separator() {
    const std::string_view start = trim(text_);
    const std::string_view header = trim(start.substr(0, start.find('\n')));
    if (header.size() == 5 && header.starts_with("sep=")) {
      separator_ = header.back();
      read_row();
      return;
    }
    for (const char other : {';', '\t', '|'}) {
      if (std::ranges::count(header, other) > std::ranges::count(header, separator_)) separator_ = other;
    }
  }

  std::string read_quoted() {
    std::string value;
    while (true) {
      const std::size_t quote = text_.find('"', ++next_);
      if (quote == std::string::npos) {
        throw InputError(fmt::format("{}:{}: a quote is never closed", file_, line_),
                         "write a quote in a value as \"\"");
      }
      value.append(text_, next_, quote - next_);
      next_ = quote + 1;
      if (text_[next_] != '"') break;
      value += '"';
    }
    line_ += std::ranges::count(value, '\n');
    return value;
  }

  Strings read_row() {
    Strings row;
    for (bool more = true; more;) {
      // Spaces around a value are layout, unless they are within its quotes.
      while (text_[next_] != separator_ && (text_[next_] == ' ' || text_[next_] == '\t')) ++next_;
      std::string value = text_[next_] == '"' ? read_quoted() : "";
      const std::size_t end = std::min(text_.find_first_of({separator_, '\n'}, next_), text_.size());
      more = text_[end] == separator_;
      row.push_back(value.append(trim(std::string_view(text_).substr(next_, end - next_))));
      next_ = std::min(end + 1, text_.size());
    }
    ++line_;
    return row;
  }

  std::string file_;
  std::string text_;
  char separator_ = ',';
  std::size_t next_ = 0;
  std::size_t line_ = 1;
};

void add_rows(const XmlElement& parent, const std::string& name, DataTable& table) {
  if (parent.name() != name) {
    for (const XmlElement& child : parent.children()) add_rows(child, name, table);
    return;
  }
  StringMap values;
  for (const std::string& attribute : parent.attribute_names()) values[attribute] = parent.attribute(attribute.c_str());
  for (const XmlElement& child : parent.children()) values.emplace(child.name(), child.text());
  if (parent.children().empty()) values.emplace(name + "_Text", parent.text());
  Strings& row = table.rows.emplace_back();
  for (const auto& [column, value] : values) {
    const auto index = static_cast<std::size_t>(std::ranges::find(table.columns, column) - table.columns.begin());
    if (index == table.columns.size()) table.columns.push_back(column);
    row.resize(table.columns.size());
    row[index] = value;
  }
}

DataTable read_xml(const fs::path& file, const std::string& element) {
  DataTable table;
  const XmlDocument document(file);
  add_rows(document.root(), element, table);
  for (Strings& row : table.rows) row.resize(table.columns.size());
  return table;
}

}  // namespace

DataTable read_data_table(const fs::path& file, const std::string& element) {
  DataTable table = element.empty() ? CsvReader(file).read() : read_xml(file, element);
  if (table.rows.empty()) {
    throw InputError(file.string() + " has no rows of data",
                     element.empty() ? "its first row only names the columns" : "it has no <" + element + "> element");
  }
  return table;
}

}  // namespace muster
