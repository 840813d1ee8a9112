target_sources(
  farside_objects
  PRIVATE core/action.c core/control.c core/device_queue.c core/directory.c core/dynamic.c
          core/exposure.c core/gpudirect.c core/link_table.c core/pending.c core/progress.c
          core/region_table.c core/request.c core/stream.c core/tally.c core/type_cache.c
          core/wait.c
          target/answer.c target/dispatch.c target/execute.c target/lock_queue.c
          epoch/epoch.c epoch/flush.c epoch/gate.c epoch/order.c epoch/region.c
          ops/atomic.c ops/issue.c ops/notify.c ops/route_direct.c ops/route_frames.c
          ops/route_queued.c ops/route_rdma.c ops/route_word.c ops/single_copy.c ops/transfer.c
          ops/typed.c
          sync/barrier.c sync/fence.c sync/flush.c sync/passive.c sync/pscw.c
          window/addresses.c window/attach.c window/bootstrap.c window/context.c window/report.c
          window/shared.c window/vote.c window/window.c
          exchange/blocks.c exchange/collective.c exchange/communicator.c exchange/create.c
          exchange/gate.c exchange/match.c exchange/puts.c exchange/retire.c exchange/run.c
          exchange/scratch.c)
