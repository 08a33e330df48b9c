#include <runnel/host.hpp>

#include "hello.hpp"

int main(int argc, char** argv) { return rn::cli<Hello>(argc, argv); }
