#include "net/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>
#include <vector>

namespace muster::net {

namespace asio = boost::asio;

struct Loop::State {
  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::vector<std::jthread> threads;
};

Loop::Loop(unsigned threads) : state_(std::make_unique<State>()) {
  for (unsigned thread = 0; thread < threads; ++thread) state_->threads.emplace_back([this] { context().run(); });
}

Loop::~Loop() { stop(); }

void Loop::post(std::function<void()> task) { asio::post(context(), std::move(task)); }

void Loop::after(Seconds delay, std::function<void()> task) {
  const auto wait = std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<Seconds>(delay));
  auto timer = std::make_shared<asio::steady_timer>(context(), wait);
  timer->async_wait([timer, task = std::move(task)](boost::system::error_code) { task(); });
}

void Loop::stop() {
  context().stop();
  state_->threads.clear();
}

asio::io_context& Loop::context() { return state_->context; }

}  // namespace muster::net
