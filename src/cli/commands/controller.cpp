#include <fmt/core.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "client/interrupt_guard.h"
#include "controller/controller.h"
#include "controller/failover/leadership.h"
#include "controller/failover/standby.h"
#include "controller/settings_file.h"
#include "controller/storage/backup.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"
#include "protocol/wire.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

ExitCode serve_controller(const std::string& data_folder, const std::string& listen, const std::string& advertise,
                          const std::string& database) {
  start_logging();
  platform::raise_open_file_limit();
  const fs::path folder = controller_folder(data_folder);
  const Listening listening{net::Address::parse(listen, default_port), advertise};
  const StoreLocation location = locate_store(folder, database_url(database));
  if (!database.empty() && location.database->has_password())
    log_warning("other users can see a password on a command line; put the URL in MUSTER_DATABASE instead");
  platform::Flag stopped;
  std::optional<client::InterruptGuard> handler;
  const auto opened = [&](const net::Address& address, bool leads) {
    // Until now there was nothing to finish, so a signal ended the program even if the database hung.
    if (!handler) handler.emplace([&] { stopped.raise(); });
    print_line(fmt::format("Muster controller listening on {}{}", address.text(), leads ? "" : " as a standby"));
    if (!leads) return;
    print_line(fmt::format("Add an agent or a user with: muster token create --role agent|user --data {}",
                           shell_quote(folder.string())));
  };
  serve_or_stand_by(location, read_controller_file(folder), listening, stopped, opened);
  return ExitCode::passed;
}

ExitCode back_up_controller(const std::string& data_folder, const std::string& destination) {
  back_up(locate_store(controller_folder(data_folder), database_url()), destination);
  print_line(fmt::format("Backed up to {}. It holds the lab's private key, so keep it private.", destination));
  print_line("To restore, copy it to where the data should live, and start `muster controller --data` there.");
  return ExitCode::passed;
}

ExitCode copy_controller_store(const std::string& data_folder, const std::string& database) {
  const fs::path folder = controller_folder(data_folder);
  if (database_url(database).empty())
    throw InputError("there is no database to copy to", "give --database URL, or set MUSTER_DATABASE");
  const DatabaseUrl url(database_url(database));
  if (!fs::exists(folder / sqlite_file))
    throw InputError("there is no SQLite store in " + folder.string(), "give the controller's folder with --data");
  const platform::Handle lock = claim_folder(folder);
  const std::uint64_t rows = copy_to_database(folder, url);
  fs::remove(folder / leader_file);  // Of any database that it used before.
  print_line(fmt::format("Copied {} to {}, which this data folder now uses.", counted(rows, "row"), url.name()));
  print_line(fmt::format("The old store is {}; remove it when you no longer want it.",
                         (folder / copied_sqlite_file).string()));
  return ExitCode::passed;
}

void add_controller_copy(Command& controller) {
  Command& command = controller.add_command("copy", "Copy its SQLite store to PostgreSQL, while it is stopped");
  auto& data_folder = command.own<std::string>();
  auto& database = command.own<std::string>();
  command.action = [&] { return copy_controller_store(data_folder, database); };
  command.option("--data", &data_folder, "DIR", "The controller's data folder");
  command.option("--database", &database, "URL", "An empty database; or set MUSTER_DATABASE");
}

void add_controller_backup(Command& controller) {
  Command& command = controller.add_command("backup", "Copy its data to a new folder, even while it runs");
  auto& data_folder = command.own<std::string>();
  auto& destination = command.own<std::string>();
  command.action = [&] { return back_up_controller(data_folder, destination); };
  command.option("destination", &destination, "DIR", "A new folder, from which a controller can start").required();
  command.option("--data", &data_folder, "DIR", "The controller's data folder");
}

}  // namespace

void add_controller_command(Command& muster) {
  Command& command = muster.add_command("controller", "Share agents among a team's runs");
  auto& data_folder = command.own<std::string>();
  auto& listen = command.own<std::string>();
  auto& advertise = command.own<std::string>();
  auto& database = command.own<std::string>();
  command.action = [&] { return serve_controller(data_folder, listen, advertise, database); };
  command.option("--data", &data_folder, "DIR", "Its store, certificates and files");
  command.option("--listen", &listen, "HOST:PORT", "Where to listen (0.0.0.0:6901)");
  command.option("--advertise", &advertise, "HOST:PORT", "The address that tokens carry (this machine's name)");
  command.option("--database", &database, "URL", "Store in postgresql://...; or set MUSTER_DATABASE");
  add_controller_copy(command);
  add_controller_backup(command);
}

}  // namespace muster::cli
