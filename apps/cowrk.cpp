#include <cowrk/run.hpp>

int main(int argc, char** argv) { return cowrk::run_command_line(argc, argv); }
