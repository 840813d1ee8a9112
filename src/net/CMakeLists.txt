target_sources(farside_objects PRIVATE endpoint.c frame.c helper.c mapping.c message.c net.c peer.c
                                       rdma.c registration.c ring.c ucx.c)
