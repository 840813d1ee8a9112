target_sources(
  farside_objects
  PRIVATE arrival.c cma.c endpoint.c fd_server.c frame.c helper.c local.c mailbox.c mapping.c
          membership.c message.c net.c outbox.c parting.c peer.c poll.c rails.c rdma.c registration.c
          ring.c trial.c ucx.c wakeup.c)
