#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

#include "base/text.h"

namespace muster {
namespace {

std::unique_ptr<spdlog::logger>& logger() {
  static std::unique_ptr<spdlog::logger> instance;
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  if (logger()) logger()->log(level, spdlog::string_view_t(printable_line(message)));
}

}  // namespace

void start_logging() {
  logger() = std::make_unique<spdlog::logger>("muster", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger()->set_pattern("%Y-%m-%d %H:%M:%S %-7l %v");
}

void log_info(std::string_view message) { write(spdlog::level::info, message); }

void log_warning(std::string_view message) { write(spdlog::level::warn, message); }

}  // namespace muster
