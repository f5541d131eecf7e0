// For LD_PRELOAD. test-llama-archs looks for plugins only if ggml has no back end yet, and a native
// build always has its CPU back end, so that program never reads GGML_BACKEND_PATH by itself.
void ggml_backend_load_all(void);

__attribute__((constructor)) static void load_back_ends(void) {
    ggml_backend_load_all();
}
