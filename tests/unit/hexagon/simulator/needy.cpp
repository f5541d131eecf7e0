// A DSP library that imports a function that the simulator lacks.
extern "C" int qurt_hmx_lock();

extern "C" int probe_skel_handle_invoke() {
    return qurt_hmx_lock();
}
