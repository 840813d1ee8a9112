target_sources(
  farside_objects
  PRIVATE core/action.c core/control.c core/directory.c core/dynamic.c core/exposure.c
          core/gpudirect.c core/tally.c
          link/attachments.c link/card.c link/claim.c link/device_queue.c link/epoch.c
          link/flush.c link/gate.c link/link_table.c link/order.c link/pending.c link/region.c
          link/region_table.c link/request.c link/stream.c link/transfers.c link/type_cache.c
          link/wait.c
          target/answer.c target/dispatch.c target/execute.c target/lock_queue.c target/signals.c
          route/choice.c route/cma.c route/direct.c route/frames.c route/pieces.c route/place.c
          route/queued.c route/rdma.c route/read.c route/scatter.c route/staged.c
          ops/atomic.c ops/issue.c ops/notify.c ops/transfer.c ops/typed.c
          sync/barrier.c sync/counters.c sync/fence.c sync/flush.c sync/passive.c sync/pscw.c
          window/addresses.c window/attach.c window/bootstrap.c window/context.c window/progress.c
          window/report.c window/shared.c window/vote.c window/window.c
          exchange/blocks.c exchange/collective.c exchange/communicator.c exchange/create.c
          exchange/gate.c exchange/match.c exchange/puts.c exchange/retire.c exchange/run.c
          exchange/scratch.c)
