"""schemas/python_layout.h against the headers of every CPython that this machine has."""

import subprocess

import pythons
from harness import ROOT, Case

# It is built as an extension module, so that it sees the interpreter's own _PyRuntime.
SOURCE = r"""
#define Py_BUILD_CORE_MODULE 1
#include <Python.h>
#include <frameobject.h>
#include "internal/pycore_runtime.h"
#include "internal/pycore_interp.h"
#define V PY_MINOR_VERSION
#if V >= 14
#include "internal/pycore_interpframe_structs.h"
#elif V >= 11
#include "internal/pycore_frame.h"
#endif
#include "schemas/python_layout.h"

#define IS(ours, theirs) printf("%s %d %d\n", #ours, (int)(ours), (int)(theirs))
#define AT(ours, type, member) IS(l.ours, offsetof(type, member))

void compare(void)
{
    gt_python_layout l = {0};
    IS(gt_python_layout_find(300 + V, &_PyRuntime, &l), 1);
    AT(runtime.finalizing, _PyRuntimeState, _finalizing);
    AT(runtime.interpreters, _PyRuntimeState, interpreters.head);
    AT(interpreter.next, PyInterpreterState, next);
    AT(interpreter.collecting, PyInterpreterState, gc.collecting);
    AT(gil.holder, struct _gil_runtime_state, last_holder);
    AT(gil.locked, struct _gil_runtime_state, locked);
    IS(l.gil.size, sizeof(struct _gil_runtime_state));
    AT(thread.next, PyThreadState, next);
    AT(thread.pthread, PyThreadState, thread_id);
    AT(code.file, PyCodeObject, co_filename);
    AT(code.first_line, PyCodeObject, co_firstlineno);
    AT(code.lines, PyCodeObject, co_linetable);
    AT(object.type, PyObject, ob_type);
    AT(object.size, PyASCIIObject, length);
    AT(object.size + 8, PyTypeObject, tp_name);
    AT(object.bytes_data, PyBytesObject, ob_sval);
    AT(text.state, PyASCIIObject, state);
    IS(l.text.ascii_data, sizeof(PyASCIIObject));
    IS(l.text.compact_data, sizeof(PyCompactUnicodeObject));
    PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    IS(25 << l.text.kind_bit, state);
#if V == 10
    AT(interpreter.threads, PyInterpreterState, tstate_head);
    AT(thread.frame, PyThreadState, frame);
    AT(cframe.previous, CFrame, previous);
    AT(frame.caller, PyFrameObject, f_back);
    AT(frame.code, PyFrameObject, f_code);
    AT(frame.position, PyFrameObject, f_lasti);
    AT(frame.state, PyFrameObject, f_state);
    AT(code.name, PyCodeObject, co_name);
#else
    AT(interpreter.threads, PyInterpreterState, threads.head);
    AT(frame.caller, _PyInterpreterFrame, previous);
    AT(frame.owner, _PyInterpreterFrame, owner);
    AT(code.name, PyCodeObject, co_qualname);
    AT(code.bytecode, PyCodeObject, co_code_adaptive);
    IS(GT_PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#endif
#if V >= 11 && V <= 13
    AT(frame.stack_top, _PyInterpreterFrame, stacktop);
#endif
#if V == 11
    AT(cframe.previous, _PyCFrame, previous);
    AT(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if V == 11 || V == 12
    AT(thread.cframe, PyThreadState, cframe);
    AT(cframe.frame, _PyCFrame, current_frame);
    AT(frame.code, _PyInterpreterFrame, f_code);
    AT(frame.position, _PyInterpreterFrame, prev_instr);
#endif
#if V < 12
    AT(runtime.gil, _PyRuntimeState, ceval.gil);
    AT(thread.cframe, PyThreadState, cframe);
#else
    AT(interpreter.gil, PyInterpreterState, ceval.gil);
    AT(thread.tid, PyThreadState, native_thread_id);
#endif
#if V >= 13
    AT(thread.frame, PyThreadState, current_frame);
    AT(frame.code, _PyInterpreterFrame, f_executable);
    AT(frame.position, _PyInterpreterFrame, instr_ptr);
#endif
#if V < 15
    AT(interpreter.collecting + l.collection.offset, PyInterpreterState, gc.generation_stats);
#else
    AT(interpreter.collecting + l.collection.offset, PyInterpreterState, gc.frame);
    AT(thread.base, _PyThreadStateImpl, base_frame);
#endif
#if V >= 14 && defined Py_GIL_DISABLED
    AT(frame.copy, _PyInterpreterFrame, tlbc_index);
    AT(code.copies, PyCodeObject, co_tlbc);
    IS(GT_PYTHON_FIRST_COPY, offsetof(_PyCodeArray, entries));
#endif
    fflush(stdout);
}
"""


class Layout:
    def run_program(self, *command):
        done = subprocess.run(command, cwd=self.dir, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_offsets_are_those_of_the_headers(self):
        (self.dir / "compare.c").write_text(SOURCE)
        compared = 0
        for python in pythons.every(self.name):
            include = self.run_program(
                python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").strip()
            if not (self.dir / include / "internal" / "pycore_runtime.h").exists():
                continue
            self.run_program("cc", "-w", "-shared", "-fPIC", f"-I{include}", f"-I{include}/internal",
                             f"-I{ROOT}", "compare.c", "-o", "compare.so")
            rows = [line.rsplit(" ", 2) for line in self.run_program(
                python, "-c", "import ctypes; ctypes.CDLL('./compare.so').compare()").splitlines()]
            self.assertGreater(len(rows), 30)
            self.assertEqual([row for row in rows if row[1] != row[2]], [], python)
            compared += 1
        if not compared:
            self.skipTest(f"Python {self.name} has no headers here")


pythons.for_each(globals(), Case, Layout)
