npu_test(ethosu-products products_test.cpp)
