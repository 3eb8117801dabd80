/* Writes a struct python_layout as the headers that it is compiled with have it. */
#if __has_include(<Python.h>) /* which the linter does not */

#define Py_BUILD_CORE 1
#include <Python.h>
#include <stddef.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "bpf/python_walk.h"

#define CHECK(condition) _Static_assert(condition, #condition)

CHECK(offsetof(PyObject, ob_type) == PYTHON_OBJECT_TYPE);
CHECK(offsetof(PyVarObject, ob_size) == PYTHON_OBJECT_LENGTH);
CHECK(offsetof(PyASCIIObject, length) == PYTHON_OBJECT_LENGTH);
CHECK(offsetof(PyASCIIObject, state) == PYTHON_TEXT_STATE);
CHECK(offsetof(PyBytesObject, ob_sval) == PYTHON_BYTES_DATA);
CHECK(sizeof(struct _gil_runtime_state) == PYTHON_GIL_SIZE);
CHECK(sizeof(PyThreadState) >= PYTHON_STATE_SIZE && sizeof(PyCodeObject) >= PYTHON_CODE_SIZE);
CHECK(offsetof(_PyRuntimeState, interpreters.main) ==
      offsetof(_PyRuntimeState, interpreters.head) + 8);
#if PY_MINOR_VERSION >= 14
CHECK(FRAME_OWNED_BY_INTERPRETER == PYTHON_OWNED_BY_C);
#elif PY_MINOR_VERSION >= 12
CHECK(FRAME_OWNED_BY_CSTACK == PYTHON_OWNED_BY_C);
#endif

static const struct python_layout layout = {
	.minor = PY_MINOR_VERSION,
	.runtime_interpreters = offsetof(_PyRuntimeState, interpreters.head),
	.interpreter_next = offsetof(PyInterpreterState, next),
	.state_next = offsetof(PyThreadState, next),
	.state_interpreter = offsetof(PyThreadState, interp),
	.state_thread = offsetof(PyThreadState, thread_id),
	.code_source = offsetof(PyCodeObject, co_filename),
	.code_first_line = offsetof(PyCodeObject, co_firstlineno),
	.ascii_data = sizeof(PyASCIIObject),
	.unicode_data = sizeof(PyCompactUnicodeObject),
#if PY_MINOR_VERSION == 9
	.code_lines = offsetof(PyCodeObject, co_lnotab),
#else
	.code_lines = offsetof(PyCodeObject, co_linetable),
#endif
#if PY_MINOR_VERSION >= 10 && PY_MINOR_VERSION <= 12
	.state_cframe = offsetof(PyThreadState, cframe),
#endif
#if PY_MINOR_VERSION <= 10
	.interpreter_states = offsetof(PyInterpreterState, tstate_head),
	.state_frame = offsetof(PyThreadState, frame),
	.frame_previous = offsetof(PyFrameObject, f_back),
	.frame_code = offsetof(PyFrameObject, f_code),
	.frame_position = offsetof(PyFrameObject, f_lasti),
	.code_name = offsetof(PyCodeObject, co_name),
#else
	.interpreter_states = offsetof(PyInterpreterState, threads.head),
	.frame_previous = offsetof(_PyInterpreterFrame, previous),
	.code_name = offsetof(PyCodeObject, co_qualname),
	.code_instructions = offsetof(PyCodeObject, co_code_adaptive),
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	.state_frame = offsetof(_PyCFrame, current_frame),
	.frame_code = offsetof(_PyInterpreterFrame, f_code),
	.frame_position = offsetof(_PyInterpreterFrame, prev_instr),
#elif PY_MINOR_VERSION >= 13
	.state_frame = offsetof(PyThreadState, current_frame),
	.frame_code = offsetof(_PyInterpreterFrame, f_executable),
	.frame_position = offsetof(_PyInterpreterFrame, instr_ptr),
#endif
#if PY_MINOR_VERSION == 11
	.frame_entry = offsetof(_PyInterpreterFrame, is_entry),
#endif
#if PY_MINOR_VERSION <= 11
	.runtime_gil = offsetof(_PyRuntimeState, ceval.gil),
#else
	.interpreter_gil = offsetof(PyInterpreterState, ceval.gil),
	.frame_entry = offsetof(_PyInterpreterFrame, owner),
#endif
};

int main(void)
{
	return fwrite(&layout, sizeof(layout), 1, stdout) != 1;
}

#endif
