target_sources(
  farside_objects
  PRIVATE endpoint.c fd_server.c frame.c helper.c local.c mapping.c membership.c message.c net.c
          peer.c poll.c rdma.c registration.c ring.c ucx.c wakeup.c)
