target_sources(
  farside_objects
  PRIVATE core/action.c core/control.c core/dynamic.c core/exposure.c core/link.c core/pending.c
          core/probe.c core/registry.c core/request.c core/type_cache.c core/wait.c
          target/dispatch.c target/execute.c target/lock_queue.c
          epoch/epoch.c epoch/flush.c epoch/order.c epoch/region.c
          ops/atomic.c ops/notify.c ops/operation.c ops/route.c ops/route_direct.c
          ops/route_frames.c ops/route_rdma.c ops/route_word.c ops/transfer.c
          sync/barrier.c sync/fence.c sync/passive.c sync/pscw.c
          window/attach.c window/bootstrap.c window/context.c window/report.c window/shared.c
          window/window.c
          exchange/ballot.c exchange/blocks.c exchange/collective.c exchange/communicator.c
          exchange/create.c exchange/gate.c exchange/match.c exchange/puts.c exchange/run.c)
