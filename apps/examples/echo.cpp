// An echo server and its client, on the bare awaitables:
//   echo serve 127.0.0.1:7000 [EXECUTOR]
//   echo ask tcp://127.0.0.1:7000 [EXECUTOR] < lines.txt
#include <cowrk/cowrk.hpp>

#include <iostream>

using namespace std::chrono_literals;

cowrk::task<> echo(cowrk::stream peer) {
  while (peer.is_open()) {
    const auto bytes = co_await peer.recv_view();
    if (bytes) co_await peer.send_view(*bytes);
  }
}

cowrk::task<int> serve(cowrk::event_loop& loop, std::string address) {
  cowrk::listener listener = loop.listen(address);
  std::cout << "listening on " << listener.address() << '\n' << std::flush;
  while (true) {
    auto peer = co_await listener.accept();
    if (!peer) throw std::runtime_error(std::string(peer.error().cause()));
    loop.spawn(echo(std::move(*peer)));
  }
}

cowrk::task<int> ask(std::string url) {
  auto server = co_await cowrk::with_timeout(5s, cowrk::connect(url));
  if (!server) throw std::runtime_error(std::string(server.error().cause()));
  for (std::string line; std::getline(std::cin, line);) {
    line += '\n';
    // Both at once, since a long line comes back before all of it has gone.
    const auto [failure, answer] = co_await cowrk::when_all(server->send(line), server->recv_until("\n"));
    if (!answer) throw std::runtime_error(std::string(answer.error().cause()));
    std::cout << *answer;
  }
  co_return 0;
}

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2) throw std::runtime_error("usage: echo serve HOST:PORT | ask URL [EXECUTOR]");
  cowrk::event_loop loop(words.size() > 2 ? words[2] : "auto");
  return loop.run(words[0] == "serve" ? serve(loop, words[1]) : ask(words[1]));
} catch (const std::exception& problem) {
  std::cerr << "echo: " << problem.what() << '\n';
  return 1;
}
