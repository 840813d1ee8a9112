#include <farside/farside.h>
#include <stdio.h>

static int greet(const farside_group_t *group, void *unused)
{
    (void)unused;
    farside_context_t *context;
    farside_win_t *win;
    void *inbox;
    return farside_context_create(NULL, &context) ||
           farside_win_allocate(context, group, 6, 1, NULL, &inbox, &win) ||
           farside_win_fence(win, 0) || farside_put_bytes(win, "hello", 6, 1 - group->rank, 0) ||
           farside_win_fence(win, 0) ||
           printf("rank %d got %s\n", group->rank, (char *)inbox) < 0 || farside_win_free(win) ||
           farside_context_destroy(context);
}

int main(void)
{
    return farside_launch(NULL, greet, NULL);
}
