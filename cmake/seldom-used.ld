/* The kernel maps a program's code 64 KB at a time, so a function that is never called still takes memory if
   one beside it is. This moves the features that a plain HTTP/1.1 run does not use to pages of their own.
   The patterns match mangled names, and one that no longer matches does no harm. */
SECTIONS {
  .text.seldom : {
    *(.text.unlikely.*)
    *(.text.*5boost4json* .text.*5boost5beast* .text.*4toml*)
    *(.text.*5cowrk9importers* .text.*5cowrk5serve* .text.*5cowrk9scenarios* .text.*5cowrk3lua*)
    *(.text.*5cowrk5flows* .text.*5cowrk4user* .text.*6detail11http_client* .text.*6detail10user_state*)
    *(.text.*xdp* .text.*grpc* .text.*websocket* .text.*hpack* .text.*h2_session* .text.*h3_session*)
    *(.text.*http[23]_connection* .text.*multiplexed_c* .text.*stream_examiner* .text.*model_meter*)
    *(.text.*json_document* .text.*data_table* .text.*test_file* .text.*cookie_jar* .text.*dispatcher*)
    *(.text.*3net10tls_client* .text.*tls_context* .text.*tls_records* .text.*record_key*)
    *(.text.*chart* .text.*html* .text.*prometheus* .text.*sweep_* .text.*compar[ei][sd]*)
    *(.text.*5cowrk5model* .text.*5cowrk4http* .text.*event_feed* .text.*subscription*)
    *(.text.*7targets8compiler* .text.*request_set* .text.*parse_target* .text.*metrics_endpoint*)
    *(.text.*json_node* .text.*result_json* .text.*stands_above* .text.*shard_merg* .text.*import_*)
    *(.text.*duel_* .text.*duet* .text.*pairing* .text.*contender* .text.*failure_growth* .text.*paired_figure*)
    *(.text.*scrape* .text.*exposed_sample* .text.*server_timing* .text.*_in_group* .text.*knee_of* .text.*load_curve*)
    *(.text.*3app17server_under_test* .text.*13process_meter* .text.*supervised_command*)
  }
}
INSERT AFTER .text;
