// Boost.JSON is built in, since merely loading its shared library costs every run about 200 KB of memory.

#include <boost/json/src.hpp>
