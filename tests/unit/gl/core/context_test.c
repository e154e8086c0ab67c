/* GL executors in several threads. They share the EGL display, and nothing else. */
#include "base/thread.h"
#include "gl/gl.h"
#include "unit/support/harness.h"
#include "unit/support/ir_parser.h"

enum { THREADS = 2, EXECUTORS = 4, RUNS = 20 };

struct gl_user {
    pthread_t thread;
    struct module *module;
    float x;
    int right_answers;
};

static void run_on_new_executor(struct gl_user *user)
{
    struct gl *gl = gl_new(&(struct gl_options){0}, NULL);

    if (!gl)
        return;

    struct session *session =
        session_new(user->module, &(struct exec_options){.backend = gl_backend(gl)}, NULL);

    for (int run = 0; session && run < RUNS; run++) {
        struct tensor *x = tensor_scalar(DT_FLOAT, user->x), *y = NULL;

        user->right_answers += session_run(session, &x, &y, NULL) && y->f32[0] == -user->x &&
                               gl_report(gl)->draws == run + 1;
        tensor_release(x);
        tensor_release(y);
    }
    session_free(session);
    gl_free(gl);
}

/* Opens and closes executors while the other thread draws. */
static void *use_gl(void *user)
{
    for (int i = 0; i < EXECUTORS; i++)
        run_on_new_executor(user);
    return NULL;
}

START_TEST(executors_in_two_threads_do_not_disturb_each_other)
{
    struct gl_user users[THREADS];

    for (int i = 0; i < THREADS; i++) {
        const char *text = "graph main(x: float32[]) {\n y = Neg(x)\n return out=y\n}\n";

        users[i] = (struct gl_user){.module = parse_ir(&text), .x = (float)i + 1};
        ck_assert(thread_start(&users[i].thread, use_gl, &users[i]));
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(users[i].thread, NULL);
        module_free(users[i].module);
    }

    /* Asked last, so that the threads also race to load and initialize the driver. */
    struct diagnostic err;
    struct gl *gl = gl_new(&(struct gl_options){0}, &err);

    if (!gl) {
        skip_test(error_line(&err).text);
        return;
    }
    gl_free(gl);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(users[i].right_answers, EXECUTORS * RUNS);
}
END_TEST

SUITE(gl_context)
{
    tcase_add_test(tests, executors_in_two_threads_do_not_disturb_each_other);
}
