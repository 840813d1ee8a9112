target_sources(
  farside_objects
  PRIVATE frame.c peer.c wakeup.c
          shm/cma.c shm/fd_server.c shm/local.c shm/mailbox.c shm/mapping.c shm/outbox.c shm/ring.c
          shm/xpmem.c shm/xpmem_library.c
          ucx/arrival.c ucx/cards.c ucx/endpoint.c ucx/message.c ucx/rails.c ucx/rdma.c
          ucx/registration.c ucx/tuning.c ucx/ucx.c
          progress/helper.c progress/membership.c progress/net.c progress/poll.c)
