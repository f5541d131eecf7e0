// Runs the tests, with a fixed seed for the properties unless RC_PARAMS sets another.
#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
    setenv("RC_PARAMS", "seed=1", 0);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
