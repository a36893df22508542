// Runs many real agents in one process, until it is killed. Usage: bench_crowd COUNT FOLDER TOKEN

#include <list>
#include <thread>

#include "agent/agent.h"
#include "platform/system.h"

int main(int argc, char** argv) try {
  using namespace muster;
  if (argc != 4) return 2;
  platform::prepare_process();
  platform::raise_open_file_limit();
  std::list<Agent> agents;
  std::list<std::jthread> threads;
  for (int number = std::stoi(argv[1]); number > 0; --number) {
    const std::string name = "agent-" + std::to_string(number);
    Agent& agent =
        agents.emplace_back(AgentOptions{.data_folder = fs::path(argv[2]) / name, .join_token = argv[3], .name = name});
    threads.emplace_back([&agent] { agent.run(); });
  }
  threads.clear();
} catch (...) {
  return 1;
}
