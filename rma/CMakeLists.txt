target_sources(
  farside_objects
  PRIVATE action.c atomic.c attach.c barrier.c context.c control.c dynamic.c epoch.c exposure.c fence.c
          flush.c link.c lock_queue.c meeting.c notify.c operation.c order.c passive.c pending.c
          probe.c pscw.c region.c registry.c request.c route.c route_direct.c route_frames.c
          route_rdma.c route_word.c shared.c stats.c target.c target_access.c transfer.c
          type_cache.c wait.c window.c)
