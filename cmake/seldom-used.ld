/* The kernel maps a program's code 64 KB at a time, so a function that is never called still takes memory if
   one beside it is. This moves the features that a plain HTTP/1.1 run does not use to pages of their own.
   The patterns match mangled names, and one that no longer matches does no harm. */
SECTIONS {
  /* A plain run calls these too, although their names would match below. The first match wins. */
  .text.usual : {
    *(.text.*default_resource6holder* .text.*explain_crashes* .text.*12scenario_setD* .text.*take_registered*)
    *(.text.*unique_ptr*embedded_server* .text.*read_websocket* .text.*grpc_calls* .text.*grpc_status_table*)
    *(.text.*test_file7setting*D?Ev .text.*outputs10write_page* .text.*10comparisonD* .text.*7duel_of*)
    *(.text.*__shared_ptr*server_under_test* .text.*server_timing_table* .text.*live_view11is_possible*)
    *(.text.*versus_flags* .text.*versus_guide* .text.*versus_syntax* .text.*Optional_payload*live_view*)
    *(.text.*fill_origin* .text.*7targets9is_binary* .text.*unknown_placeholder* .text.*10text_rulesD*)
  }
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
    *(.text.*3app7scraper[CD0-9]* .text.*10scrape_log[3-7][a-z]* .text.*exposed_sample* .text.*server_timing*)
    *(.text.*_in_group* .text.*knee_of* .text.*load_curve* .text.*versus* .text.*live_view* .text.*request_log_writer[C0-9]*)
    *(.text._ZN5cowrk7targets* .text._ZNK5cowrk7targets* .text.*text_template* .text.*4wire12expectations[1-9]*[jJ]udge*)
    *(.text.*batch_follower[C0-9]* .text.*redirect_follower* .text.*other_origins* .text.*11echo_reader* .text.*quic*)
    *(.text.*12stream_state* .text.*9udp_state* .text.*6detail5inbox* .text.*11timer_state* .text.*stream_account*)
    *(.text.*message_rules[0-9]* .text.*content_decoder* .text.*model_event* .text.*event_reader* .text.*stream_session*)
    *(.text.*datagram_channel* .text.*source_ports* .text.*_udp* .text.*listening_socket*)
    *(.text.*3app17server_under_test* .text.*13process_meter* .text.*supervised_command*)
  }
}
INSERT AFTER .text;
