// The public headers, from C++.
#include <farside/farside.h>

#include <iostream>
#include <stdexcept>
#include <string>

static void check(farside_status_t status)
{
    if (status != FARSIDE_OK)
        throw std::runtime_error(farside_last_error());
}

static int greet(const farside_group_t *group, void *)
{
    const std::string text = "hello";
    std::string inbox(text.size(), '?');
    const auto bytes = static_cast<int64_t>(text.size());
    farside_context_t *context;
    farside_win_t *win;
    check(farside_context_create(nullptr, &context));
    check(farside_win_create(context, group, &inbox[0], bytes, 1, nullptr, &win));
    check(farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    check(farside_put(win, text.data(), bytes, FARSIDE_TYPE(BYTE), 1 - group->rank, 0, bytes,
                      FARSIDE_TYPE(BYTE)));
    check(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    std::cout << "rank " + std::to_string(group->rank) + " got " + inbox + "\n" << std::flush;
    check(farside_win_free(win));
    check(farside_context_destroy(context));
    return 0;
}

int main()
{
    check(farside_launch(nullptr, greet, nullptr));
}
