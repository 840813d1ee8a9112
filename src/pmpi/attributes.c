#include "pmpi/attributes.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"
#include "pmpi/errors.h"

typedef struct attribute_key {
    int keyval;
    int references; /* the program's and one for each attribute */
    MPI_Win_delete_attr_function *function;
    fs_delete_proxy_t *proxy;
    void *state;
} attribute_key_t;

typedef struct fs_attribute {
    struct fs_attribute *next;
    attribute_key_t *key;
    void *value;
    fs_language_t language;
} attribute_t;

/* Guards the keys and every window's list. It is never held during a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fs_map_t keys;

/* With a reference for the caller; null if there is no such key. */
static attribute_key_t *hold_key(int keyval)
{
    pthread_mutex_lock(&lock);
    attribute_key_t *key = fs_map_find(&keys, (unsigned)keyval);
    if (key)
        key->references++;
    pthread_mutex_unlock(&lock);
    return key;
}

static void release_key(attribute_key_t *key)
{
    pthread_mutex_lock(&lock);
    int keyval = key->keyval;
    bool last = --key->references == 0;
    if (last)
        fs_map_remove(&keys, (unsigned)keyval);
    pthread_mutex_unlock(&lock);
    if (last) {
        free(key);
        fs_host.Win_free_keyval(&keyval);
    }
}

static int call_c(MPI_Win_delete_attr_function *function, MPI_Win win, int keyval,
                  fs_language_t language, void *value, void *state)
{
    return function(win, keyval, language == FS_LANGUAGE_C ? value : &value, state);
}

int fs_keyval_adopt(MPI_Win_delete_attr_function *function, void *state, int *keyval)
{
    attribute_key_t *key = malloc(sizeof *key);
    if (key)
        *key = (attribute_key_t){*keyval, 1, function, call_c, state};
    pthread_mutex_lock(&lock);
    bool kept = key && fs_map_put(&keys, (unsigned)*keyval, key) == FARSIDE_OK;
    pthread_mutex_unlock(&lock);
    if (kept)
        return MPI_SUCCESS;
    free(key);
    fs_host.Win_free_keyval(keyval);
    return MPI_ERR_NO_MEM;
}

void fs_keyval_set_proxy(int keyval, fs_delete_proxy_t *proxy)
{
    pthread_mutex_lock(&lock);
    attribute_key_t *key = fs_map_find(&keys, (unsigned)keyval);
    if (key)
        key->proxy = proxy;
    pthread_mutex_unlock(&lock);
}

/* The link to the key's attribute, or to the null at the end. */
static attribute_t **link_of(fs_window_t *window, int keyval)
{
    attribute_t **link = &window->attributes;
    while (*link && (*link)->key->keyval != keyval)
        link = &(*link)->next;
    return link;
}

/* An attribute whose callback fails stays. */
static int delete_attribute(fs_window_t *window, int keyval)
{
    pthread_mutex_lock(&lock);
    attribute_t *attribute = *link_of(window, keyval);
    attribute_t old = attribute ? *attribute : (attribute_t){0};
    pthread_mutex_unlock(&lock);
    if (!old.key)
        return MPI_SUCCESS;
    int error = old.key->function ? old.key->proxy(old.key->function, window->handle, keyval,
                                                   old.language, old.value, old.key->state)
                                  : MPI_SUCCESS;
    if (error)
        return FS_MPI_FAIL(error, "the delete callback of key %d failed", keyval);

    pthread_mutex_lock(&lock);
    attribute_t **link = link_of(window, keyval);
    attribute = *link;
    if (attribute)
        *link = attribute->next;
    pthread_mutex_unlock(&lock);
    if (attribute)
        release_key(attribute->key);
    free(attribute);
    return MPI_SUCCESS;
}

int fs_attributes_delete(fs_window_t *window)
{
    int error = MPI_SUCCESS;
    while (window->attributes && !error)
        error = delete_attribute(window, window->attributes->key->keyval);
    return error;
}

static int raise_bad_key(const fs_window_t *window, const char *call, int keyval)
{
    return fs_raise(window, call,
                    FS_MPI_FAIL(MPI_ERR_KEYVAL, "%d is not from MPI_Win_create_keyval", keyval));
}

int fs_attribute_set(fs_window_t *window, int keyval, void *value, fs_language_t language)
{
    attribute_key_t *key = hold_key(keyval);
    if (!key)
        return raise_bad_key(window, "MPI_Win_set_attr", keyval);
    attribute_t *attribute = malloc(sizeof *attribute);
    int error = attribute ? delete_attribute(window, keyval)
                          : FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for an attribute");
    if (error) {
        free(attribute);
        release_key(key);
        return fs_raise(window, "MPI_Win_set_attr", error);
    }
    pthread_mutex_lock(&lock);
    *attribute = (attribute_t){window->attributes, key, value, language};
    window->attributes = attribute;
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

static bool get_predefined(fs_window_t *window, int keyval, void **value, fs_language_t language)
{
    bool by_address = language == FS_LANGUAGE_C;
    if (keyval == MPI_WIN_BASE)
        *value = window->base;
    else if (keyval == MPI_WIN_SIZE)
        *value = by_address ? &window->size : (void *)window->size;
    else if (keyval == MPI_WIN_DISP_UNIT)
        *value = by_address ? &window->narrow_disp_unit : (void *)window->disp_unit;
    else if (keyval == MPI_WIN_CREATE_FLAVOR)
        *value = by_address ? &window->flavor : (void *)(intptr_t)window->flavor;
    else if (keyval == MPI_WIN_MODEL)
        *value = by_address ? &window->model : (void *)(intptr_t)window->model;
    else
        return false;
    return true;
}

int fs_attribute_get(fs_window_t *window, int keyval, void *value, int *found,
                     fs_language_t language)
{
    if (!value || !found)
        return fs_raise_null(window, "MPI_Win_get_attr", value ? "flag" : "attribute_val");
    *found = get_predefined(window, keyval, value, language);
    if (*found)
        return MPI_SUCCESS;
    pthread_mutex_lock(&lock);
    bool is_key = fs_map_find(&keys, (unsigned)keyval) != NULL;
    attribute_t *attribute = *link_of(window, keyval);
    if (attribute) {
        bool by_address = language == FS_LANGUAGE_C && attribute->language != FS_LANGUAGE_C;
        *(void **)value = by_address ? &attribute->value : attribute->value;
        *found = 1;
    }
    pthread_mutex_unlock(&lock);
    return is_key ? MPI_SUCCESS : raise_bad_key(window, "MPI_Win_get_attr", keyval);
}

/* A window is never copied, so the copy callback is never run. */
int fs_MPI_Win_create_keyval(MPI_Win_copy_attr_function *copy_fn,
                             MPI_Win_delete_attr_function *delete_fn, int *keyval,
                             void *extra_state)
{
    int error = fs_host.Win_create_keyval(copy_fn, delete_fn, keyval, extra_state);
    return error ? error : fs_keyval_adopt(delete_fn, extra_state, keyval);
}

int fs_MPI_Win_free_keyval(int *keyval)
{
    pthread_mutex_lock(&lock);
    attribute_key_t *key = keyval ? fs_map_find(&keys, (unsigned)*keyval) : NULL;
    pthread_mutex_unlock(&lock);
    if (!key)
        return fs_host.Win_free_keyval(keyval);
    release_key(key);
    *keyval = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

int fs_MPI_Win_set_attr(MPI_Win win, int keyval, void *attribute_val)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_set_attr(fs_host_window(win), keyval, attribute_val);
    return fs_attribute_set(window, keyval, attribute_val, FS_LANGUAGE_C);
}

int fs_MPI_Win_get_attr(MPI_Win win, int keyval, void *attribute_val, int *flag)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_get_attr(fs_host_window(win), keyval, attribute_val, flag);
    return fs_attribute_get(window, keyval, attribute_val, flag, FS_LANGUAGE_C);
}

int fs_MPI_Win_delete_attr(MPI_Win win, int keyval)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_delete_attr(fs_host_window(win), keyval);
    attribute_key_t *key = hold_key(keyval);
    if (!key)
        return raise_bad_key(window, __func__, keyval);
    int error = delete_attribute(window, keyval);
    release_key(key);
    return error ? fs_raise(window, __func__, error) : MPI_SUCCESS;
}
