// What a trace says of a host's tensors, and of the ops that leave the device.
#include <gmock/gmock.h>

#include "support/files.h"
#include "targets/host/target.h"
#include "unit/ggml/session.h"

namespace npu::test {
namespace {

using testing::HasSubstr;

struct TraceFile {
    ScratchFolder folder;
    std::shared_ptr<Trace> trace = std::make_shared<Trace>(folder.path / "trace");
};

std::shared_ptr<Device> traced_device(const std::shared_ptr<Trace>& trace) {
    auto target = std::make_unique<host::HostTarget>("HOST0", host::choose_instruction_set(""));
    return std::make_shared<Device>(std::move(target), Settings{}, trace);
}

class Traces : public testing::Test, public TraceFile, public Session {
protected:
    Traces() : Session({traced_device(trace)}) {}

    void compute(ggml_tensor* result) {
        ASSERT_EQ(ggml_backend_graph_compute(backend(), graph({result})), GGML_STATUS_SUCCESS);
    }
    void decline(const ggml_tensor* node) { EXPECT_FALSE(ggml_backend_dev_supports_op(device(), node)); }
    std::string text() {
        trace->close();
        return read_file(folder.path / "trace");
    }
};

TEST_F(Traces, SayWhichOpTypeParameterOrSourceWasDeclinedAndHowOften) {
    ggml_tensor* const x = ggml_new_tensor_1d(context(), GGML_TYPE_F32, 256);
    ggml_tensor* const scaled = ggml_set_name(ggml_scale(context(), x, 2), "scaled");
    scaled->op_params[7] = 5;
    decline(scaled);
    decline(scaled);
    scaled->op_params[7] = 0;
    scaled->src[3] = x;
    decline(scaled);
    decline(ggml_mul_mat(context(), ggml_new_tensor_1d(context(), GGML_TYPE_Q8_K, 256), x));
    decline(ggml_scale_inplace(context(), ggml_acc(context(), x, x, 1024, 1024, 1024, 0), 2));
    decline(ggml_scale(context(), ggml_new_tensor_1d(context(), GGML_TYPE_I16, 8), 2));
    for (const char* expected :
         {R"("tensor":"scaled","operands":"f32[256] -> f32[256]","reason":"op_params[7] is 5: the plugin does not)",
          R"(know this parameter, which may be of a newer ggml","count":2})",
          "src[3]: the plugin does not know this operand", "the plugin has no kernels for the type q8_K",
          "in place on the result of a declined ACC: the plugin has no kernel for this op",
          "the kernel does not take these operands (i16 -> i16): it takes floats"}) {
        EXPECT_THAT(text(), HasSubstr(expected));
    }
}

TEST_F(Traces, KeepAnyNameAsTextAndSayWhyAnOpFellBack) {
    ggml_tensor* const doubled = ggml_set_name(ggml_scale(context(), tensor({1, 2, 3}), 2), "\"\\\n\xff</script>");
    ggml_tensor* const sum = ggml_acc(context(), doubled, tensor({10}), 4, 4, 4, 4);
    std::ranges::fill(sum->name, 'x');  // with no zero at its end
    compute(sum);
    EXPECT_THAT(text(), HasSubstr(R"({"tensor":"\"\\\n)"
                                  "\ufffd</script>\""));
    EXPECT_THAT(text(), HasSubstr(std::string(R"({"tensor":")").append(sizeof(sum->name), 'x') +
                                  R"(","operands":"f32[3], f32[1] -> f32[3]","reason":"the plugin has no kernel)"));
}

TEST_F(Traces, TellApartGraphsThatDifferOnlyInNames) {
    ggml_tensor* const doubled = ggml_scale(context(), tensor({1}), 2);
    compute(ggml_set_name(doubled, "out-0"));
    compute(ggml_set_name(doubled, "out-1"));
    EXPECT_THAT(text(), testing::AllOf(HasSubstr("out-0"), HasSubstr("out-1")));
}

}  // namespace
}  // namespace npu::test
