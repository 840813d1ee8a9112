#include <farside/farside.h>
#include <stdio.h>

static int greet(const farside_group_t *group, void *text)
{
    farside_context_t *context;
    farside_win_t *win;
    void *inbox;
    if (farside_context_create(NULL, &context) ||
        farside_win_allocate(context, group, 6, 1, NULL, &inbox, &win) ||
        farside_win_fence(win, 0) || farside_put_bytes(win, text, 6, 1 - group->rank, 0) ||
        farside_win_fence(win, 0))
        return fprintf(stderr, "%s\n", farside_last_error());
    printf("rank %d got %s\n", group->rank, (char *)inbox);
    return farside_win_free(win) || farside_context_destroy(context);
}

int main(void)
{
    return farside_launch(NULL, greet, "hello"); /* forks two ranks */
}
