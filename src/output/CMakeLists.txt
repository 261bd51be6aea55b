perfly_library(output LINKS perfly_profile $<TARGET_NAME_IF_EXISTS:perfly_sched> $<TARGET_NAME_IF_EXISTS:perfly_syscalls>
               $<TARGET_NAME_IF_EXISTS:perfly_annotate> $<TARGET_NAME_IF_EXISTS:perfly_capture>)
