#include "cupti/trace/python.h"

#include <dlfcn.h>
#include <iconv.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/user_code.h"

#define MOST_FRAMES 200
#define REMEMBERED_FILES 127
#define OBJECT_TYPE_AT 8
#define NONE (-1)

/* Offsets in CPython's structs on 64-bit machines, which are fixed within a minor version. */
static const struct layout {
    const char *version;
    int frame_in_thread;
    int frame_in_cframe; /* where the thread points to a _PyCFrame first */
    int previous_in_frame, code_in_frame;
    int file_in_code, name_in_code;
    const char *line_function;               /* takes a frame, or: */
    int instruction_in_frame, bytes_in_code; /* for PyCode_Addr2Line */
} layouts[] = {
    {"3.8.", 24, NONE, 24, 32, 104, 112, "PyFrame_GetLineNumber"},
    {"3.9.", 24, NONE, 24, 32, 104, 112, "PyFrame_GetLineNumber"},
    {"3.10.", 24, NONE, 24, 32, 104, 112, "PyFrame_GetLineNumber"},
    {"3.11.", 56, 8, 48, 32, 112, 120, "PyCode_Addr2Line", 56, 184},
    {"3.12.", 56, 0, 8, 0, 112, 120, "PyUnstable_InterpreterFrame_GetLine"},
    {"3.13.", 72, NONE, 8, 0, 112, 120, "PyUnstable_InterpreterFrame_GetLine"},
    {"3.14.", 72, NONE, 8, 0, 112, 120, "PyUnstable_InterpreterFrame_GetLine"},
};

/* None of these allocates or changes a reference count. */
static struct {
    int (*is_initialized)(void);
    const char *(*this_thread)(void);
    ssize_t (*to_wide)(const char *text, wchar_t *wide, ssize_t size);
    int (*line_of_frame)(const char *frame);
    int (*line_of_offset)(const char *code, int offset);
    const char *code_type, *text_type;
} python;

static const struct layout *layout; /* NULL unless frames can be read */
static iconv_t to_utf8;
static pthread_mutex_t converting = PTHREAD_MUTEX_INITIALIZER;

static bool find(const char *name, void *pointer)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

static const char *pointer_at(const char *base, int offset)
{
    const char *pointer = NULL;
    if (base)
        memcpy((void *)&pointer, base + offset, sizeof pointer);
    return pointer;
}

static bool find_functions(const struct layout *candidate)
{
    const char *type_type = NULL;
    void *line_function =
        candidate->bytes_in_code ? (void *)&python.line_of_offset : (void *)&python.line_of_frame;
    /* Free-threaded builds, and those that trace references, keep an object's type elsewhere. */
    return find("PyGILState_GetThisThreadState", (void *)&python.this_thread) &&
           find("PyUnicode_AsWideChar", (void *)&python.to_wide) &&
           find(candidate->line_function, line_function) &&
           find("PyCode_Type", (void *)&python.code_type) &&
           find("PyUnicode_Type", (void *)&python.text_type) &&
           find("PyType_Type", (void *)&type_type) &&
           pointer_at(python.code_type, OBJECT_TYPE_AT) == type_type;
}

bool python_start(void)
{
    const char *(*version)(void);
    bool running = find("Py_IsInitialized", (void *)&python.is_initialized) &&
                   find("Py_GetVersion", (void *)&version) && python.is_initialized();
    for (size_t i = 0; running && i < COUNT_OF(layouts); i++) {
        if (!text_starts(version(), layouts[i].version) || !find_functions(&layouts[i]))
            continue;
        to_utf8 = iconv_open("UTF-8", "WCHAR_T");
        layout = (intptr_t)to_utf8 == -1 ? NULL : &layouts[i];
    }
    (void)dlerror();
    return running;
}

static bool read_text(const char *object, char *text, size_t size)
{
    wchar_t wide[PATH_MAX / sizeof(wchar_t)];
    if (pointer_at(object, OBJECT_TYPE_AT) != python.text_type)
        return false;
    ssize_t length = python.to_wide(object, wide, COUNT_OF(wide));
    char *from = (char *)wide;
    size_t from_size = length > 0 ? (size_t)length * sizeof *wide : 0, room = size - 1;
    pthread_mutex_lock(&converting);
    iconv(to_utf8, &from, &from_size, &text, &room);
    pthread_mutex_unlock(&converting);
    *text = '\0';
    return true;
}

/* NULL for the frames that only link C to Python. */
static const char *code_of(const char *frame)
{
    const char *code = pointer_at(frame, layout->code_in_frame);
    code -= (uintptr_t)code & 3; /* flags, from 3.14 on */
    return pointer_at(code, OBJECT_TYPE_AT) == python.code_type ? code : NULL;
}

/* The interpreter puts frames of its own, with these file names, between the program's. */
static bool is_trampoline(const char *file)
{
    return text_equal(file, "<shim>") || text_equal(file, "__init__");
}

static bool read_file(const char *frame, struct python_line *found)
{
    return read_text(pointer_at(code_of(frame), layout->file_in_code), found->file,
                     sizeof found->file) &&
           !is_trampoline(found->file);
}

static bool read_line(const char *frame, struct python_line *found)
{
    const char *code = code_of(frame);
    found->line =
        layout->bytes_in_code
            ? python.line_of_offset(code, (int)(pointer_at(frame, layout->instruction_in_frame) -
                                                (code + layout->bytes_in_code)))
            : python.line_of_frame(frame);
    return read_text(pointer_at(code, layout->name_in_code), found->function,
                     sizeof found->function);
}

/* Most frames are a library's. Their file names live as long as the library, so they are known
 * again by address and not converted. */
static bool is_users(const char *frame, struct python_line *found)
{
    static _Thread_local const char *library_files[REMEMBERED_FILES];
    const char *file = pointer_at(code_of(frame), layout->file_in_code);
    const char **slot = &library_files[(uintptr_t)file % REMEMBERED_FILES];
    if (*slot == file || !read_file(frame, found))
        return false;
    if (is_user_source(found->file))
        return true;
    if (found->file[0] == '/') /* generated code, such as <string>, does not live long */
        *slot = file;
    return false;
}

bool python_find_line(struct python_line *found)
{
    if (!layout || !python.is_initialized())
        return false;
    const char *innermost = pointer_at(python.this_thread(), layout->frame_in_thread);
    if (layout->frame_in_cframe != NONE)
        innermost = pointer_at(innermost, layout->frame_in_cframe);
    const char *frame = innermost;
    for (int depth = 0; frame && depth < MOST_FRAMES; depth++) {
        if (is_users(frame, found))
            return read_line(frame, found);
        frame = pointer_at(frame, layout->previous_in_frame);
    }
    while (innermost && !read_file(innermost, found))
        innermost = pointer_at(innermost, layout->previous_in_frame);
    return innermost && read_line(innermost, found);
}
